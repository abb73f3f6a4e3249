import { Fatal } from '../base/errors.js'
import { ledgerStore, placeOf, type LedgerEntry, type Standing } from '../history/records.js'
import { NO_STAMP, type Stamp } from '../history/timeline.js'
import { INTEGER } from '../operators/formats.js'
import { keysOf } from '../operators/slots.js'
import type { Store } from '../operators/step.js'
import type { Position, TopicPartition } from '../ports/engine.js'
import type { Voucher } from '../state/passed-versions.js'
import type { State } from '../state/state.js'
import { OwnStore, type Clock } from '../state/store.js'
import type { TaskContext } from './context.js'
import { checkStored, fingerprintOf, type StoredCheck } from './stored-check.js'

interface Entry extends LedgerEntry {
  /** The rewind epoch and the schemas with which all its state was last found readable. */
  readonly readable?: string | undefined
}

/**
 * A task's own record of what its state was made from, committed with that state. It shows when the group's
 * offsets, the topics or the job's operators have changed behind the state's back.
 */
export class Ledger {
  private readonly store: Store<Entry>
  private readonly found: Entry | undefined
  private readable: Entry['readable']
  private pairing: Standing['voucher']
  private readonly clock: Clock
  private firstOffsets: LedgerEntry['firstOffsets']

  /** `state` must be restored. */
  constructor(
    private readonly context: TaskContext,
    private readonly partition: number,
    private readonly state: State,
    private readonly clusterId: string,
  ) {
    this.clock = {
      get now() {
        return context.clock()
      },
    }
    this.store = ledgerStore(state, this.clock)
    this.found = this.store.get(String(partition))
    this.firstOffsets = this.found?.firstOffsets ?? {}
    this.readable = this.found?.readable
    this.pairing = this.found?.voucher === undefined ? context.topology.voucher : this.found.voucher
  }

  get voucher(): Voucher | undefined {
    return this.pairing ?? undefined
  }

  get stamp(): Stamp {
    return this.found ? { epoch: this.found.epoch, mark: this.found.mark } : NO_STAMP
  }

  get workedAt(): number {
    return this.found?.workedAt ?? 0
  }

  get upstream(): LedgerEntry['upstream'] {
    return this.found?.upstream ?? {}
  }

  /** Whether the task has read a topic of this name before. */
  knows(topic: string): boolean {
    return this.found?.topics[topic] !== undefined
  }

  /** How far the state has got in this partition, unless the topic has been replaced since. */
  offsetOf({ topic, partition }: TopicPartition): number | undefined {
    return this.found?.topics[topic] === this.idOf(topic)
      ? this.found.offsets[placeOf({ topic, partition })]
      : undefined
  }

  /** Throws unless the stored state fits the job as it is now. Deletes the state that the job drops. */
  check(skipMissing: boolean): void {
    const { plan, topology } = this.context
    const { found, state } = this
    if (found && found.partitions !== plan.partitions) {
      throw new Fatal(
        `${plan.stateTopic} had ${found.partitions} partitions and now has ${plan.partitions}, so keys would be ` +
          'parted from their state. Only inputs can gain partitions. Rebuild the job under a new name and table.',
      )
    }
    for (const table of skipMissing ? [] : plan.tables) this.checkTable(table)
    this.checkVoucher(skipMissing)
    for (const name of found?.stores ?? []) {
      const space = state.space(name)
      if (!topology.stores.includes(name) && space.rewinds && !state.isEmpty(space)) this.drop(name)
    }
  }

  /** Throws unless the job's schemas read what it has stored. Looks only after a change to them, or a rewind. */
  async checkSchemas(options: StoredCheck): Promise<void> {
    const readable = `${this.stamp.epoch}/${fingerprintOf(this.context)}`
    if (this.found?.readable !== readable) await checkStored(this.context, this.state, options)
    this.readable = readable
  }

  /** Notes where the task begins in the partitions that it has not read before. */
  startAt(positions: readonly Position[]): void {
    const fresh = positions.filter((position) => this.offsetOf(position) === undefined)
    this.firstOffsets = { ...this.firstOffsets, ...offsetsOf(fresh) }
  }

  standing(positions: readonly Position[]): Standing {
    const { plan, topology } = this.context
    const ids = [...plan.inputs, plan.shuffleTopic, ...plan.tables].map(
      (topic) => [topic, this.idOf(topic)] as const,
    )
    // A table that the job has stopped writing is still its own, should it come back to it.
    const topics = { ...this.found?.topics, ...Object.fromEntries(ids) }
    return { offsets: offsetsOf(positions), topics, stores: topology.stores, voucher: this.pairing }
  }

  write(
    positions: readonly Position[],
    { stamp, upstream, workedAt }: Pick<Ledger, 'stamp' | 'upstream' | 'workedAt'> = this,
  ): void {
    const { plan, topology } = this.context
    const { clusterId, firstOffsets } = this
    const tables = [...new Set([...(this.found?.tables ?? []), ...plan.tables])]
    const facts = {
      partitions: plan.partitions,
      clusterId,
      tables,
      retired: tables.filter((table) => !plan.tables.includes(table)),
      stateful: topology.stateful,
      firstOffsets,
      upstream,
      readable: this.readable,
    }
    this.store.put(String(this.partition), { ...facts, workedAt, ...stamp, ...this.standing(positions) })
  }

  private drop(name: string): void {
    const operator = name.split('/')[0]!
    if (!this.context.job.dropState.includes(operator)) {
      throw new Fatal(
        `It has stored state named "${operator}" that none of its operators uses. If that operator was ` +
          `renamed, give it { name: '${operator}' }. To delete the state, give the job dropState: ['${operator}'].`,
      )
    }
    const store = new OwnStore(this.state, name, INTEGER, Infinity, this.clock)
    for (const key of keysOf(store)) store.delete(key)
  }

  private checkVoucher(skipMissing: boolean): void {
    const { plan, topology } = this.context
    if (!this.pairing) return
    const { store, table } = this.pairing
    if (!topology.stores.includes(store)) this.drop(store)
    else if (plan.tables.includes(table)) return
    else if (!skipMissing) {
      throw new Fatal(
        `The versions that "${store}" has let through are kept with the rows of ${table}, which the job no ` +
          `longer writes. Keep that table in the job, rebuild with \`weir rewind ${this.context.job.name} --to start\`, ` +
          'or pass --skip-missing to forget those versions.',
      )
    }
    this.pairing = null
  }

  private checkTable(table: string): void {
    const { found, state } = this
    const knownId = found?.topics[table]
    if (knownId === undefined && !state.isEmpty(state.tableSpace(table))) {
      throw new Fatal(
        `The table ${table} has rows that this job did not write: the job was renamed, its state topic was ` +
          'deleted, or another job owns the table. Folding onto them would count events twice. Use a new ' +
          'table, delete its topic, or pass --skip-missing to take the rows as they are.',
      )
    }
    if (knownId !== undefined && knownId !== this.idOf(table) && found?.clusterId === this.clusterId) {
      throw new Fatal(
        `The topic of the table ${table} was deleted, and the rows that the job had folded with it. Rebuild ` +
          `them with \`weir rewind ${this.context.job.name} --to start\`, or pass --skip-missing to go on without them.`,
      )
    }
  }

  private idOf(topic: string): string {
    return this.context.plan.topics.get(topic)!.id
  }
}

function offsetsOf(positions: readonly Position[]): Standing['offsets'] {
  return Object.fromEntries(positions.map((position) => [placeOf(position), position.offset]))
}
