import type { JobTopics } from '../declarations/job-topics.js'
import {
  ledgerStore,
  markRecord,
  noteText,
  placeOf,
  positionsIn,
  readNote,
  rowEpoch,
  type LedgerEntry,
  type Report,
} from '../history/records.js'
import { Batches } from '../ports/batches.js'
import type { Engine, Membership, NotedPosition, Producer, TopicInfo } from '../ports/engine.js'
import { scan } from '../ports/scan.js'
import { changeApplier, writeChanges } from '../state/changelog.js'
import { State } from '../state/state.js'

/** A job as it stands on the cluster, whatever its code says now. */
export interface StoredJob extends JobTopics {
  readonly engine: Engine
  readonly group: string
}

/** The right to commit for a job's tasks. */
export interface Authority {
  readonly producer: Producer
  readonly member: Membership
}

/**
 * The end of one task's changelogs, for work on a task that is not running. It holds only the keys that have
 * changed since the offsets that it has read from, so its cost does not depend on the size of the state.
 */
export class TaskTail {
  readonly state = new State().keepUndo()

  private constructor(
    readonly job: StoredJob,
    readonly task: number,
    public entry: LedgerEntry,
    /** Those that exist of the task's topics. */
    readonly topics: ReadonlyMap<string, TopicInfo>,
    private readonly ledgerFrom: number,
    /** It holds until the task is rewound. */
    private report: Report | undefined,
  ) {}

  /** Undefined if the task has never committed. */
  static async open(job: StoredJob, task: number): Promise<TaskTail | undefined> {
    const { engine, group, shuffleTopic, stateTopic, undoTopic, marksTopic } = job
    const place = [{ topic: shuffleTopic, partition: task }]
    await engine.committedOffsets(group, place, { stable: true })
    const [note = ''] = await engine.committedNotes(group, place)
    const state = new State()
    const { ledgerFrom = 0, report } = readNote(note) ?? {}
    await readChangelog(job, task, state, undefined, ledgerFrom)
    const entry = ledgerStore(state, { now: 0 }).get(String(task))
    if (!entry) return undefined
    const topics = await engine.describeTopics([
      stateTopic,
      undoTopic,
      marksTopic,
      ...Object.keys(entry.topics),
    ])
    return new TaskTail(job, task, entry, topics, ledgerFrom, report)
  }

  get tables(): string[] {
    const { tables, retired, topics: ids } = this.entry
    // A new topic with the name of a table that the job has left is not the job's.
    return tables.filter((table) =>
      retired.includes(table) ? this.topics.get(table)?.id === ids[table] : this.topics.has(table),
    )
  }

  /** Reads each changelog from its offset in `from`, or from its start. */
  async read(from: Readonly<Record<string, number>>, tables = this.tables): Promise<void> {
    const { job, task, state } = this
    await readChangelog(job, task, state, undefined, from[job.stateTopic] ?? 0)
    for (const table of tables) await readChangelog(job, task, state, table, from[table] ?? 0)
  }

  /** Adds the changes made to `state` to `batches`, with the entries that undo them. */
  writeChanges(batches: Batches, epoch: number): void {
    const { state, task, topics, job, entry } = this
    const to = (topic: string) => batches.to(topics.get(topic)!, task)
    state.epoch = rowEpoch({ ...entry, epoch })
    writeChanges(
      state,
      state.spaces.map(({ table }) => to(table ?? job.stateTopic)),
    )
    for (const value of state.takeUndo(entry))
      to(job.undoTopic).append({ key: null, value, headers: [], timestamp: Date.now() })
  }

  /** Makes `entry` the task's ledger entry, at a new mark. Returns the offsets to commit with `batches`. */
  async mark(batches: Batches, entry: LedgerEntry): Promise<NotedPosition[]> {
    const { job, task, state } = this
    const logs = [job.undoTopic, job.stateTopic, ...this.tables]
    const ends = await job.engine.listOffsets(
      logs.map((topic) => ({ topic, partition: task })),
      'end',
    )
    const from = Object.fromEntries(logs.map((topic, at) => [topic, ends[at]!]))
    const { epoch, mark, workedAt, offsets, topics, stores, voucher } = entry
    const previous = epoch === this.entry.epoch ? this.entry.mark : 0
    const now = Date.now()
    batches
      .to(this.topics.get(job.marksTopic)!, 0)
      .append(
        markRecord({ task, epoch, mark, workedAt, previous, from, offsets, topics, stores, voucher }, now),
      )
    ledgerStore(state, { now }).put(String(task), entry)
    if (epoch !== this.entry.epoch) this.report = undefined
    this.entry = entry
    this.writeChanges(batches, epoch)
    const note = noteText({ epoch, ledgerFrom: from[job.stateTopic]!, underWay: [], report: this.report })
    return positionsIn(offsets)
      .filter(({ topic }) => this.topics.get(topic)?.id === topics[topic])
      .map((position) => (position.topic === job.shuffleTopic ? { ...position, note } : position))
  }

  /** Commits under the owner's generation, so that a former owner cannot. */
  async commit(
    { producer, member }: Authority,
    fill: (batches: Batches) => Promise<NotedPosition[]> | void,
  ): Promise<void> {
    const batches = new Batches()
    const { shuffleTopic: topic } = this.job
    const { entry, task: partition, ledgerFrom, report } = this
    const note = noteText({ epoch: entry.epoch, ledgerFrom, underWay: [], report })
    const unmoved = [{ topic, partition, offset: entry.offsets[placeOf({ topic, partition })]!, note }]
    const offsets = (await fill(batches)) ?? unmoved
    await producer.commit({ writes: batches.finish(), consumed: { member, offsets } })
  }
}

async function readChangelog(
  job: StoredJob,
  partition: number,
  state: State,
  table: string | undefined,
  from: number,
): Promise<void> {
  const place = [{ topic: table ?? job.stateTopic, partition }]
  const [[start = 0], [end = 0]] = await Promise.all([
    job.engine.listOffsets(place, 'start'),
    job.engine.listOffsets(place, 'end'),
  ])
  await scan(job.engine, { ...place[0]!, offset: Math.max(from, start), end }, changeApplier(state, table))
}
