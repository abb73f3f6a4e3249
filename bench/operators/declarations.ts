import { avro, table, topic } from 'weir-streams'

/** In the name of every topic and group of this benchmark. */
export const PREFIX = 'weir-bench-operators.'

export interface Item {
  readonly event_id: string
  readonly key: string
  readonly version: number
  /** A foreign key. */
  readonly ref: string
  readonly amount: number
}

export interface Total {
  readonly count: number
  readonly sum: number
}

export const record = (name: string, fields: Record<string, unknown>) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
})

export const ITEM = avro<Item>(
  record('Item', { event_id: 'string', key: 'string', version: 'long', ref: 'string', amount: 'long' }),
)
export const TOTAL = avro<Total>(record('Total', { count: 'long', sum: 'long' }))

export const items = (name: string) => topic(PREFIX + name, ITEM)
export const totals = (name: string) => table(`${PREFIX}${name}.totals`, TOTAL)

export const add = (row: Total | undefined, amount: number): Total => ({
  count: (row?.count ?? 0) + 1,
  sum: (row?.sum ?? 0) + amount,
})

/** Weighs each amount by its place, so that a wrong order gives a wrong row. */
export const addInOrder = (row: Total | undefined, amount: number): Total =>
  add(row, amount * ((row?.count ?? 0) + 1))

export const VERSIONS = 10
export const WINDOW_MS = 300_000
export const CALL_MS = 5
export const CONCURRENCY = 256

export const slowCall = () => new Promise((resolve) => setTimeout(resolve, CALL_MS))
/** Amounts run from 1 to 100. */
export const isPoisonous = (item: Item) => item.amount === 100
export const wantedVersion = (item: Item) => 1 + (item.amount % 3)
