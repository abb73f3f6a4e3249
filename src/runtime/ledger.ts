import { Fatal } from '../base/errors.js'
import type { Format, Store } from '../operators/step.js'
import type { Position, TopicPartition } from '../ports/engine.js'
import { readText, writeText } from '../records/fields.js'
import type { Voucher } from '../state/passed-versions.js'
import type { State } from '../state/state.js'
import { OwnStore } from '../state/store.js'
import type { TaskContext } from './task.js'

const LEDGER_STORE = '@task'

interface Entry {
  readonly partitions: number
  readonly clusterId: string
  /** The id of each input and table. */
  readonly topics: Readonly<Record<string, string>>
  readonly stores: readonly string[]
  /** Fixed once it is set. Null when it has been given up, as rows may still vouch for versions since dropped. */
  readonly voucher?: Voucher | null | undefined
  /** By `topic:partition`. */
  readonly offsets: Readonly<Record<string, number>>
}

const FORMAT: Format<Entry> = {
  version: 1,
  write: (out, entry) => void writeText(out, JSON.stringify(entry)),
  read: (reader) => JSON.parse(readText(reader)) as Entry,
}

/**
 * A task's own record of what its state was made from, committed with that state. It shows when the group's
 * offsets, the topics or the job's operators have changed behind the state's back.
 */
export class Ledger {
  private readonly store: Store<Entry>
  private readonly found: Entry | undefined
  private pairing: Entry['voucher']

  /** `state` must be restored. */
  constructor(
    private readonly context: TaskContext,
    private readonly partition: number,
    private readonly state: State,
    private readonly clusterId: string,
  ) {
    this.store = this.storeOf(LEDGER_STORE, FORMAT)
    this.found = this.store.get(String(partition))
    this.pairing = this.found?.voucher === undefined ? context.topology.voucher : this.found.voucher
  }

  get voucher(): Voucher | undefined {
    return this.pairing ?? undefined
  }

  /** Whether the task has read a topic of this name before. */
  knows(topic: string): boolean {
    return this.found?.topics[topic] !== undefined
  }

  /** How far the state has got in this partition, unless the topic has been replaced since. */
  offsetOf({ topic, partition }: TopicPartition): number | undefined {
    return this.found?.topics[topic] === this.idOf(topic)
      ? this.found.offsets[`${topic}:${partition}`]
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
      if (!topology.stores.includes(name) && !state.isEmpty(state.space(name))) this.drop(name)
    }
  }

  write(positions: readonly Position[]): void {
    const { plan, topology } = this.context
    const topics = [...plan.inputs, plan.shuffleTopic, ...plan.tables]
    this.store.put(String(this.partition), {
      partitions: plan.partitions,
      clusterId: this.clusterId,
      // A table that the job has stopped writing is still its own, should it come back to it.
      topics: {
        ...this.found?.topics,
        ...Object.fromEntries(topics.map((topic) => [topic, this.idOf(topic)])),
      },
      stores: topology.stores,
      voucher: this.pairing,
      offsets: Object.fromEntries(
        positions.map(({ topic, partition, offset }) => [`${topic}:${partition}`, offset]),
      ),
    })
  }

  private drop(name: string): void {
    const operator = name.split('/')[0]!
    if (!this.context.job.dropState.includes(operator)) {
      throw new Fatal(
        `It has stored state named "${operator}" that none of its operators uses. If that operator was ` +
          `renamed, give it { name: '${operator}' }. To delete the state, give the job dropState: ['${operator}'].`,
      )
    }
    const store = this.storeOf(name, FORMAT)
    const keys: string[] = []
    store.scan((key) => keys.push(key))
    for (const key of keys) store.delete(key)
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
          'longer writes. Keep that table in the job, give the job a new name to rebuild it from its input, or ' +
          'pass --skip-missing to forget those versions.',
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
          'them under a new job name, or pass --skip-missing to go on without them.',
      )
    }
  }

  private idOf(topic: string): string {
    return this.context.plan.topics.get(topic)!.id
  }

  private storeOf<Value>(name: string, format: Format<Value>): Store<Value> {
    const { state, context } = this
    const clock = {
      get now() {
        return context.clock()
      },
    }
    return new OwnStore(state, name, format, Infinity, clock)
  }
}
