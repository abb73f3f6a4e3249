import avsc from 'avsc'
import { exactlyOnce, type Finding, type History, type Input, type Tally } from './checker.js'
import { INPUT, RESULT, TALLY } from './project/records.js'
import type { Stage } from './rig/stage.js'
import type { Stored } from './rig/witness.js'
import { JOBS } from './workload.js'

const [inputType, resultType, tallyType] = [INPUT, RESULT, TALLY].map((schema) => avsc.Type.forSchema(schema))
const valueOf = (type: avsc.Type, [, , , , base64]: Stored) =>
  type.fromBuffer(Buffer.from(base64!, 'base64').subarray(5))

/** Each event has an entry in Redis from the start, so that one which is gone was invalidated. */
export async function fillCache({ services, prefix }: Stage, events: number): Promise<void> {
  await services.redis.call(
    'eval',
    "for n = 1, ARGV[2] do redis.call('set', ARGV[1] .. n, 1) end",
    0,
    prefix,
    events,
  )
}

export async function readTable({ services, prefix }: Stage, name: string): Promise<[string, Tally][]> {
  const rows = await services.witness.read([prefix + name], { latest: true })
  return rows.filter((row) => row[4] !== null).map((row) => [row[3], valueOf(tallyType, row)])
}

/** `inputs` is what the ledger says was committed. */
export async function readHistory(
  stage: Stage,
  inputs: Input[],
  { clockRanAhead, rewinds }: Pick<History, 'clockRanAhead' | 'rewinds'>,
): Promise<History> {
  const { prefix, services } = stage
  // Taken first: a call that comes later could be for a transaction that the reading missed.
  const calls = [...stage.calls]
  const letters = Object.keys(JOBS).map((job) => `weir.${prefix}${job}.dlq`)
  const gone = `local gone = {}
    for n = 1, ARGV[2] do if redis.call('exists', ARGV[1] .. n) == 0 then gone[#gone + 1] = n end end
    return gone`
  const last = inputs.reduce((most, { n }) => Math.max(most, n), 0)
  const [records, chains, counts, invalidated] = await Promise.all([
    services.witness.read([...['ordered', 'joined', 'fired'].map((name) => prefix + name), ...letters]),
    readTable(stage, 'chains'),
    readTable(stage, 'counts'),
    services.redis.call('eval', gone, 0, prefix, last) as Promise<number[]>,
  ])
  const results = (name: string) =>
    records.filter(([topic]) => topic === prefix + name).map((record) => valueOf(resultType, record))
  return {
    inputs,
    ordered: results('ordered'),
    joined: results('joined'),
    fired: results('fired'),
    chains,
    counts,
    deadLetters: records
      .filter(([topic]) => letters.includes(topic))
      .map((record) => ({ ...letterOf(record), epoch: record[5] })),
    calls,
    invalidated,
    clockRanAhead,
    rewinds,
  }
}

/** A letter that holds no input is still reported, as one for the record 0. */
function letterOf(record: Stored) {
  try {
    return valueOf(inputType, record)
  } catch {
    return { n: 0, record }
  }
}

/** If the input topics do not hold what the ledger says, the fault is Kafka's. */
export async function checkInput({ services, prefix }: Stage, inputs: Input[]): Promise<Finding[]> {
  const records = await services.witness.read([...new Set(inputs.map(({ topic }) => prefix + topic))])
  const stored = records.map((record) => valueOf(inputType, record))
  return exactlyOnce('the input', inputs, stored).map(({ kind, text }) => ({
    kind: 'kafka',
    text: `${kind}: ${text}`,
  }))
}

/** How many published events the jobs wrote and then aborted: a measure of how hard the faults hit. */
export async function countAborted({ services, prefix }: Stage, history: History): Promise<number> {
  const topics = ['ordered', 'joined', 'fired'] as const
  const all = await services.witness.read(
    topics.map((name) => prefix + name),
    { isolation: 'read_uncommitted' },
  )
  return topics.reduce((left, name) => left - history[name].length, all.length)
}
