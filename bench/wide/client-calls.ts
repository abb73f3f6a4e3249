// Times the client's calls in a process of its own, and prints them as JSON. Its argument is the table's size.
import { avro, table, topic } from 'weir-streams'
import { createClient } from 'weir-streams/client'
import { record } from '../operators/declarations.js'
import { quantile, show } from '../report.js'
import { namesUnder } from './declarations.js'

const size = Number(process.argv[2])
const names = namesUnder(process.env.BENCH_PREFIX!)
const schema = avro<{ event_id: string; key: string; text: string }>(
  record('Note', { event_id: 'string', key: 'string', text: 'string' }),
)
const [notes, rows] = [topic(names.events, schema), table(`${names.events}.rows`, schema)]
const note = (at: number) => ({ key: `key-${at}`, text: String(at).padEnd(60, 'x') })
const weir = await createClient({ createTopics: true })

type Call = (at: number) => Promise<unknown>

async function time(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}

async function median(call: Call, before?: Call): Promise<string> {
  const times: number[] = []
  for (let at = 0; at < 300; at++) {
    await before?.(at)
    times.push(await time(() => call(at)))
  }
  return `${show(quantile(times, 0.5), 2)} ms`
}

async function rate(call: Call): Promise<string> {
  let next = 0
  const caller = async () => {
    while (next < size) await call(next++)
  }
  const ms = await time(() => Promise.all(Array.from({ length: 1000 }, caller)))
  return `${show((size * 1000) / ms)}/s`
}

const publish: Call = (at) => weir.publish(notes, note(at))
const write: Call = (at) => weir.publish(rows, note(at))
const get: Call = async (at) => {
  const { key, text } = note(at)
  if ((await weir.get(rows, key))?.text !== text) throw new Error(`The run is void: the row ${key} is wrong.`)
}

const publishing = {
  '`publish`, one at a time (median)': await median(publish),
  '`publish`, 1,000 callers': await rate(publish),
}
await rate(write)
const getting = {
  'First `get` in a partition': `${show(await time(() => get(0)))} ms`,
  'Later `get` (median)': await median(get),
  '`get` after a write (median)': await median(get, write),
  '`get`, 1,000 callers': await rate(get),
}
await weir.close()
console.log(JSON.stringify({ ...publishing, ...getting }))
