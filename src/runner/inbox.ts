import { hash } from 'node:crypto'
import type { Codec } from '../codecs/codec.js'
import { INBOX_FORMAT, inboxOf, MOST_ENTRIES, type Entry, type InboxEntry } from '../declarations/intake.js'
import type { Job } from '../declarations/job.js'
import { OWN_BATCH_BYTES } from '../declarations/job-topics.js'
import type { Channel } from '../declarations/topic.js'
import type { Engine, Producer, TopicInfo } from '../ports/engine.js'
import { rangesOf, scan } from '../ports/scan.js'
import type { Services } from '../project/services.js'
import { BatchWriter } from '../records/batch-writer.js'
import { recordOf } from '../runtime/outgoing.js'
import { HEADROOM_BYTES, LEAST_RETENTION_MS } from '../runtime/own-topics.js'
import type { Plan } from '../runtime/plan.js'

/** More than a record adds to an entry, and to each field. */
const [RECORD_BYTES, FIELD_BYTES] = [2048, 10]
/** The last transaction that committed, one that did not, and their markers. */
const TAIL = 2 * MOST_ENTRIES + 100
const SILENCE_MS = 60_000
const PLAIN_ID = /^[ -~]{1,200}$/

export async function createInbox(engine: Engine, { name, history }: Job): Promise<void> {
  const { name: inbox } = inboxOf(name)
  if ((await engine.describeTopics([inbox])).size > 0) return
  const config = {
    'cleanup.policy': 'delete',
    'max.message.bytes': String(OWN_BATCH_BYTES - HEADROOM_BYTES),
    'retention.ms': String(Math.max(history.keepMs + history.everyMs, LEAST_RETENTION_MS)),
  }
  await engine.createTopics([{ name: inbox, partitions: 1, config }])
}

/** Writes entries to a job's inbox, a transaction at a time. */
export class InboxWriter {
  private readonly batches: BatchWriter
  private lastIds = new Set<string>()
  private lastCommitAt = 0

  private constructor(
    private readonly engine: Engine,
    private readonly producer: Producer,
    private readonly inbox: Channel,
    private readonly codec: Codec<unknown>,
    private readonly topic: TopicInfo,
  ) {
    this.batches = new BatchWriter(topic.maxBatchBytes)
  }

  /** Fences the writer before it, on whichever runner that was. */
  static async open({ engine, codecs }: Services, job: Job, plan: Plan): Promise<InboxWriter> {
    const inbox = job.from.inbox!
    const codec = codecs.of(inbox)
    await codec.prepareToWrite()
    const producer = await engine.openProducer(`weir.${plan.group}.intake`, { topics: [inbox.name] })
    return new InboxWriter(engine, producer, inbox, codec, plan.topics.get(inbox.name)!)
  }

  async commit(entries: readonly Entry[], signal: AbortSignal): Promise<void> {
    const { inbox, codec, batches, topic } = this
    const now = Date.now()
    if (now - this.lastCommitAt > SILENCE_MS) this.lastIds = await this.readTail(signal)
    this.lastCommitAt = now
    for (const entry of entries) {
      for (const value of fitted(entry, topic.maxBatchBytes - RECORD_BYTES))
        if (!this.lastIds.has(value.id)) batches.append(recordOf(inbox, codec, { value }, now))
    }
    if (batches.size === 0) return
    await this.producer.commit({ writes: [{ topic: topic.name, partition: 0, batches: batches.finish() }] })
  }

  close(): Promise<void> {
    return this.producer.close()
  }

  /** After a crash, here or at the sender, the last entries come again: perhaps when the job has forgotten them. */
  private async readTail(signal: AbortSignal): Promise<Set<string>> {
    const ids = new Set<string>()
    const range = (await rangesOf(this.engine, this.topic))[0]!
    await scan(
      this.engine,
      { ...range, offset: Math.max(range.offset, range.end - TAIL) },
      ({ bytes, keyStart, keyEnd }) => void ids.add(bytes.toString('latin1', keyStart, keyEnd)),
      { signal },
    )
    return ids
  }
}

/** An entry that no record can hold goes in parts, so that its bytes reach the dead letters and the rest go on. */
function fitted({ id, key, data, fields }: Entry, room: number): InboxEntry[] {
  if (!PLAIN_ID.test(id)) id = hash('sha256', id)
  let size = data.length + Buffer.byteLength(key ?? '')
  for (const { name, value } of fields) size += Buffer.byteLength(name) + value.length + FIELD_BYTES
  if (size <= room) return [{ format: INBOX_FORMAT, id, key, data, fields, fault: null }]

  const named = key === null ? fields : [{ name: 'key', value: Buffer.from(key) }, ...fields]
  const whole = Buffer.concat([
    data,
    ...named.flatMap(({ name, value }) => [Buffer.from(`\n${name}=`), value]),
  ])
  const count = Math.ceil(whole.length / room)
  return Array.from({ length: count }, (_, at) => ({
    format: INBOX_FORMAT,
    id: `${id} part ${at + 1}`,
    key: null,
    data: whole.subarray(at * room, (at + 1) * room),
    fields: [],
    fault: `an entry of ${size} bytes is over the limit of ${room}. This is part ${at + 1} of ${count}`,
  }))
}
