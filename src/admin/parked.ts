import type { Job } from '../declarations/job.js'
import { jobTopics } from '../declarations/job-topics.js'
import { splitSlotKey } from '../operators/slots.js'
import type { Engine } from '../ports/engine.js'
import { ByteReader } from '../records/byte-reader.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { buildDry, dryContext, inertServices } from '../runtime/dry-run.js'
import { ENVELOPE } from '../runtime/envelope.js'
import { Workspace } from '../runtime/workspace.js'
import { State } from '../state/state.js'
import { TopicTail } from './topic-tail.js'

export interface ParkedMessage {
  readonly key: string
  readonly step: string
  /** Its version in `inVersionOrder`, and null in a `join`. */
  readonly version: number | null
  readonly since: number
  readonly source: { readonly topic: string; readonly partition: number; readonly offset: number }
}

/** The messages that wait in a job's `inVersionOrder` and `join` steps. Keep one to ask it again. */
export class ParkedMessages {
  private readonly stores: readonly { prefix: string; step: string; versioned: boolean }[]
  private readonly messages = new Map<string, ParkedMessage>()
  private readonly reader = new ByteReader()
  private readonly tail: TopicTail
  private sorted: ParkedMessage[] | undefined

  constructor(job: Job, group: string) {
    const { steps } = buildDry(new Workspace(dryContext(job, inertServices(job)), 0, new State()))
    this.stores = steps.flatMap(({ name, options, stores }) =>
      stores
        .filter((store) => store.endsWith(options.kind === 'join' ? '/queue' : '/parked'))
        .map((store) => ({ prefix: `${store}:`, step: name, versioned: options.kind !== 'join' })),
    )
    const clear = (): void => {
      this.messages.clear()
      this.sorted = undefined
    }
    this.tail = new TopicTail(jobTopics(group).stateTopic, (at) => this.take(at), clear)
  }

  /** Oldest first, as last committed. */
  list(engine: Engine): Promise<readonly ParkedMessage[]> {
    return this.tail.inTurn(async () => {
      if (this.stores.length > 0) await this.tail.catchUp(engine)
      return (this.sorted ??= [...this.messages.values()].sort((a, b) => a.since - b.since))
    })
  }

  private take(at: RecordCursor): void {
    if (at.keyStart < 0) return
    const name = at.bytes.toString('utf8', at.keyStart, at.keyEnd)
    const store = this.stores.find(({ prefix }) => name.startsWith(prefix))
    if (!store) return
    this.sorted = undefined
    if (at.valueStart < 0) return void this.messages.delete(name)
    const [slot, key] = splitSlotKey(name.slice(store.prefix.length))
    // Behind its format's version, every value in these stores starts with its message.
    this.reader.open(at.bytes, at.valueStart, at.valueEnd).varint()
    const { topic, partition, offset } = ENVELOPE.read(this.reader).origin
    this.messages.set(name, {
      key,
      step: store.step,
      version: store.versioned ? slot : null,
      since: at.timestamp,
      source: { topic, partition, offset },
    })
  }
}
