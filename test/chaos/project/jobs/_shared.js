import { writeSync } from 'node:fs'
import { avro, table, topic } from 'weir-streams'
import { INPUT, RESULT, TALLY } from '../records.js'

export const named = (name) => process.env.CHAOS_PREFIX + name
export const input = (name) => topic(named(name), avro(INPUT))
export const results = (name) => topic(named(name), avro(RESULT))
export const tally = (name, partitions) => table(named(name), avro(TALLY), { partitions })

/** The digest changes if an event is missing, repeated or out of order. */
export const chain = (row = { count: 0, digest: 0 }, { value }) => ({
  count: row.count + 1,
  digest: (row.digest * 31 + value.n) % 1_000_000_007,
})

/** The outside world is a pipe to the harness. The monotonic clock is the same in every process. */
export function callOutside({ key, value, nonce }, { idempotencyKey }) {
  const call = { key, n: value.n, nonce, idempotencyKey, at: Number(process.hrtime.bigint() / 1000n) }
  writeSync(3, `${JSON.stringify(call)}\n`)
}
