import { once } from 'node:events'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import avro from 'avsc'
import type { JobStatus } from '../../src/admin/status/shape.js'
import { checkRows } from '../check.js'
import { addInOrder, isPoisonous } from '../operators/declarations.js'
import { items } from '../races/items.js'
import { markdownTable, quantile, show } from '../report.js'
import { weirArguments } from '../sides.js'
import { atSite, expectCount, timeNode, type Engine, type Site } from './site.js'

const SMALL = 1000
const LARGE = 200_000

type Row = { key: string; value: object }

/** Each command's milliseconds from launch to exit, over this many events with a key each. 1% are dead letters. */
async function timeCommands(site: Site, size: number, onKafka: boolean): Promise<Map<string, number>> {
  const { events, totals, job } = site.names
  const times = new Map<string, number>()
  async function timed<Line>(label: string, args: string[], env?: Record<string, string>) {
    const { ms, lines } = await site.weir<Line>(args, env)
    times.set(label, ms)
    return lines
  }
  const checked = (name: string, lines: Row[], expected: [string, object][]) =>
    checkRows(
      name,
      lines.map(({ key, value }) => [key, value] as const),
      expected,
    )

  const values = [...items(events, size)].map(({ value }) => value)
  const records = values.map((value): [string, object] => [value.key, value])
  const rows = values
    .filter((value) => !isPoisonous(value))
    .map(({ key, amount }): [string, object] => [key, addInOrder(undefined, amount)])
  const letters = size - rows.length
  const file = (name: string) => join(site.folder, name)
  await writeFile(file('in.jsonl'), values.map((value) => `${JSON.stringify(value)}\n`).join(''))

  await timed('publish', ['publish', events, file('in.jsonl'), '--create-topics'])
  await checked(events, await timed('read, a topic', ['read', events]), records)
  await timed('export, JSON Lines', ['export', events, '--out', file('out.jsonl')])
  expectCount('export', (await readFile(file('out.jsonl'), 'utf8')).split('\n').length - 1, size)
  await timed('export, Avro', ['export', events, '--out', file('out.avro')])
  // Counted as they flow, since avsc's decoder ends early for a reader that pauses.
  let archived = 0
  await once(
    avro.createFileDecoder(file('out.avro')).on('data', () => archived++),
    'end',
  )
  expectCount('export', archived, size)

  await timed('run --until-idle', ['run', '--until-idle'])
  await checked(totals, await timed('read, a table', ['read', totals]), rows)
  const wanted = rows.slice(-1)
  const get = ['get', totals, wanted[0]![0]]
  await checked(totals, await timed('get', get), wanted)
  if (onKafka)
    await checked(totals, await timed('get, no local state', get, { WEIR_DATA: file('elsewhere') }), wanted)
  const [status] = await timed<JobStatus>('status', ['status', job])
  expectCount('status', status?.deadLetters?.count, letters)
  expectCount('dlq list', (await timed('dlq list', ['dlq', 'list', job])).length, letters)
  const [redrive] = await timed<{ redriven: number }>('dlq redrive', ['dlq', 'redrive', job])
  expectCount('dlq redrive', redrive?.redriven, letters)
  await timed('rewind --to start', ['rewind', job, '--to', 'start', '--yes'])
  await checked(totals, (await site.weir<Row>(['read', totals])).lines, [])
  return times
}

export async function commandsTable(engines: Engine[], scale: number): Promise<string> {
  const columns = new Map<string, Map<string, number>>()
  for (const engine of engines) {
    for (const size of [SMALL, Math.max(2 * SMALL, Math.round(LARGE * scale))]) {
      const times = await atSite(engine, { BENCH_POISON: 'yes' }, (site) =>
        timeCommands(site, size, Boolean(engine.kafka)),
      )
      columns.set(`${engine.label}, ${show(size)}`, times)
      console.error(`${engine.label}, commands over ${show(size)} records: every answer is right`)
    }
  }
  const labels = new Set([...columns.values()].flatMap((times) => [...times.keys()]))
  const cell = (ms?: number) => (ms === undefined ? '' : `${show(ms)} ms`)
  const table = markdownTable([
    ['Command', ...columns.keys()],
    ...[...labels].map((label) => [label, ...[...columns.values()].map((times) => cell(times.get(label)))]),
  ])
  const [help, bare] = [await medianMs(weirArguments(['--help'])), await medianMs(['-e', '0'])]
  return `${table.join('\n')}\n\nweir --help: ${cell(help)} (goal: 150 ms); Node alone: ${cell(bare)}`
}

async function medianMs(args: string[]): Promise<number> {
  const times: number[] = []
  while (times.length < 5) times.push((await timeNode(args)).ms)
  return quantile(times, 0.5)
}
