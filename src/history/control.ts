import { UnknownFormat, WeirError } from '../base/errors.js'
import { jobTopics, ownTopicsOf } from '../declarations/job-topics.js'
import { Batches } from '../ports/batches.js'
import { Fenced, type Engine, type Producer, type TopicInfo, type Transaction } from '../ports/engine.js'
import { rangesOf, scan } from '../ports/scan.js'
import type { RecordCursor } from '../records/record-cursor.js'

/** One concern's share of a job's control topic: the keys that start with `prefix`, each holding JSON. */
export interface Section<T> {
  readonly prefix: string
  readonly format: number
  /** Only carries the type. */
  readonly entry?: T
}

/** Reads what commands have decided about a job. */
export class Control {
  static async open(engine: Engine, group: string): Promise<Control> {
    const { controlTopic } = jobTopics(group)
    const topic = (await engine.describeTopics([controlTopic])).get(controlTopic)
    if (topic) return new Control(engine, group, topic)
    throw new WeirError(`There is no topic ${controlTopic}. Check WEIR_BROKERS, or first run the job once.`)
  }

  constructor(
    protected readonly engine: Engine,
    private readonly group: string,
    readonly topic: TopicInfo,
  ) {}

  /** A section's entries by name, with everything that was committed before the call. */
  async read<T>(section: Section<T>): Promise<Map<string, T>> {
    const texts = new Map<string, string>()
    const [range] = await rangesOf(this.engine, this.topic)
    await scan(this.engine, range!, (at) => collect(section, texts, at))
    return this.parse(section, texts)
  }

  /** Calls `changed` with a section's entries now, and whenever the topic has news, until `signal` aborts. */
  async watch<T>(
    section: Section<T>,
    changed: (entries: Map<string, T>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const texts = new Map<string, string>()
    const report = (): Promise<void> => Promise.resolve(changed(this.parse(section, texts)))
    const [range] = await rangesOf(this.engine, this.topic)
    await scan(this.engine, range!, (at) => collect(section, texts, at), { signal })
    await report()
    const rest = { ...range!, offset: range!.end, end: Infinity }
    await scan(this.engine, rest, (at) => collect(section, texts, at), { signal, afterSlice: report })
  }

  /**
   * Runs `work` as the job's only command: an earlier one can commit no more, and what it left open is settled.
   * So `work` may act on what it reads, but not on what was read before.
   */
  async exclusively<T>(work: (writer: ControlWriter) => Promise<T>, role = 'admin'): Promise<T> {
    const { engine, group } = this
    const producer = await engine.openProducer(`weir.${group}.${role}`, { topics: ownTopicsOf(group), group })
    try {
      return await work(new ControlWriter(producer, this.topic))
    } finally {
      await producer.close()
    }
  }

  protected parse<T>({ prefix, format }: Section<T>, texts: ReadonlyMap<string, string>): Map<string, T> {
    return new Map(
      [...texts].map(([name, text]) => {
        const stored = JSON.parse(text) as { format: number; entry: T }
        if (stored.format === format) return [name, stored.entry]
        throw new UnknownFormat(`"${prefix}${name}" in ${this.topic.name}`, stored.format)
      }),
    )
  }
}

export function collect(
  { prefix }: Pick<Section<unknown>, 'prefix'>,
  texts: Map<string, string>,
  at: RecordCursor,
): void {
  const { key, value } = at.record()
  const name = key?.toString()
  if (!name?.startsWith(prefix)) return
  if (value) texts.set(name.slice(prefix.length), value.toString())
  else texts.delete(name.slice(prefix.length))
}

/** Commits changes to the control topic together with the records that they account for. */
export class ControlWriter {
  /** The next transaction. */
  readonly batches = new Batches()

  constructor(
    readonly producer: Producer,
    private readonly topic: TopicInfo,
  ) {}

  /** Null deletes the entry. */
  set<T>({ prefix, format }: Section<T>, name: string, entry: T | null): void {
    this.batches.to(this.topic, 0).append({
      key: Buffer.from(prefix + name),
      value: entry === null ? null : Buffer.from(JSON.stringify({ format, entry })),
      headers: [],
      timestamp: Date.now(),
    })
  }

  async commit(consumed?: Transaction['consumed']): Promise<void> {
    const writes = this.batches.finish()
    if (writes.length === 0) return
    await this.producer.commit({ writes, consumed }).catch((error: unknown) => {
      if (!(error instanceof Fenced)) throw error
      throw new Fenced('Another command on this job has taken over, or the transaction timed out.', {
        cause: error,
      })
    })
  }
}
