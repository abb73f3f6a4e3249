import { randomUUID } from 'node:crypto'
import { messageOf, WeirError } from '../base/errors.js'
import { Batches } from '../ports/batches.js'
import { Fenced, type Engine, type Position, type Producer, type Write } from '../ports/engine.js'
import { scan } from '../ports/scan.js'
import { partitionOf } from '../records/partitioner.js'
import { complete, type Draft } from './drafts.js'
import { patiently } from './patience.js'
import type { Target } from './targets.js'

const MARK_HEADER = 'weir-commit'
/** The most that the mark adds to a record. */
export const MARK_BYTES = 52

/** The broker was lost during a commit, and did not come back in time to say how the commit ended. */
export class UnknownOutcome extends WeirError {
  override readonly name = 'UnknownOutcome'
}

export interface Load {
  readonly target: Target
  readonly drafts: readonly Draft[]
}

/** A transaction has committed if and only if a record from this position on holds `token`. */
interface Witness extends Position {
  readonly token: string
}

/** Commits one transaction at a time on a long-lived producer, and finds out how a doubtful one ended. */
export class Courier {
  private readonly id = `weir.client.${randomUUID()}`
  private readonly topics = new Set<string>()
  private open: { engine: Engine; producer: Producer } | undefined

  constructor(private readonly settleMs: number) {}

  /** After any rejection but `UnknownOutcome`, nothing was committed and nothing will be. */
  async commit(engine: Engine, loads: readonly Load[]): Promise<void> {
    const { writes, witness } = pack(loads)
    const producer = await this.producerOn(engine)
    for (const { topic } of writes) this.topics.add(topic)
    let asked = false
    try {
      // Apart from the commit, so that a broker which is already down leaves no doubt.
      await producer.send(writes)
      asked = true
      await producer.commit({ writes: [] })
    } catch (error) {
      await this.close()
      if (!asked || error instanceof Fenced || !(await this.settle(engine, witness))) throw error
    }
  }

  async close(): Promise<void> {
    const { open } = this
    this.open = undefined
    await open?.producer.close()
  }

  private async producerOn(engine: Engine): Promise<Producer> {
    if (this.open?.engine !== engine)
      this.open = { engine, producer: await engine.openProducer(this.id, { topics: [...this.topics] }) }
    return this.open.producer
  }

  private settle(engine: Engine, witness: Witness): Promise<boolean> {
    return patiently(performance.now() + this.settleMs, async (signal) => {
      // Opening the id again ends the transaction one way or the other.
      await this.producerOn(engine)
      const [[start], [end]] = await Promise.all([
        engine.listOffsets([witness], 'start'),
        engine.listOffsets([witness], 'end'),
      ])
      let found = false
      await scan(
        engine,
        { ...witness, offset: Math.max(witness.offset, start!), end: end! },
        ({ bytes, bodyStart, bodyEnd }) =>
          (found ||= bytes.subarray(bodyStart, bodyEnd).includes(witness.token)),
        { signal },
      )
      return found
    }).catch((error: unknown) => {
      throw new UnknownOutcome(
        `Either all of this call was published or none of it, and Kafka cannot say which. ${messageOf(error)}`,
        { cause: error },
      )
    })
  }
}

function pack(loads: readonly Load[]): { writes: Write[]; witness: Witness } {
  // Compaction could remove a table's row before it is looked for.
  const lasting = loads.filter(({ target }) => !target.topic.compacted)
  const candidates = lasting.length > 0 ? lasting : loads
  const chosen = (candidates.find(({ drafts }) => drafts.at(-1)!.madeId) ?? candidates.at(-1)!).drafts.at(-1)!
  const batches = new Batches()
  let witness!: Witness
  for (const { target, drafts } of loads) {
    const { topic, schemaIds, ranges } = target
    for (let draft of drafts) {
      complete(draft, schemaIds)
      const partition = partitionOf(draft.key, topic.partitions)
      if (draft === chosen) {
        const made = draft.madeId && draft.value!.includes(draft.madeId) ? draft.madeId : undefined
        const token = made ?? randomUUID()
        if (!made) draft = { ...draft, headers: [...draft.headers, [MARK_HEADER, Buffer.from(token)]] }
        witness = { topic: topic.name, partition, offset: ranges[partition]!.end, token }
      }
      batches.to(topic, partition).append(draft)
    }
  }
  return { writes: batches.finish(), witness }
}
