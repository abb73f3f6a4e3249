import { createWriteStream } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import avro from 'avsc'
import type { Services } from '../../test/services/index.js'
import { checkRows, checkTable } from '../check.js'
import { Cluster } from '../cluster.js'
import { writeInput } from '../input.js'
import type { Item, Total } from '../operators/declarations.js'
import { runJobIn, type JobRun } from '../operators/run-job.js'
import { markdownTable, show } from '../report.js'
import { registerDefinitions } from '../schemas.js'
import { SCHEMAS } from './declarations.js'
import { startDelay } from './delay.js'
import { eventsOf, ODD_CASES, type OddCase } from './odd-cases.js'
import { atSite, expectCount, PROJECT, type Engine, type Site } from './site.js'

const EVENTS = 400_000

export interface OddOptions {
  scale: number
  profile?: string | undefined
  /** The plain case runs whether or not it is named. */
  cases?: string[] | undefined
}

const avroOf = ({ format = 'plain' }: OddCase) => (format === 'json' ? undefined : SCHEMAS[format].definition)

/** Passes the events on, and fills `rows` with what the job must make of them. */
function* modelled(events: Iterable<Item>, rows: Map<string, Total>): Generator<Item> {
  for (const event of events) {
    const { count, sum } = rows.get(event.key) ?? { count: 0, sum: 0 }
    rows.set(event.key, { count: count + 1, sum: sum + event.amount * event.version })
    yield event
  }
}

async function onKafka(
  site: Site,
  kafka: Services['env'],
  one: OddCase,
  events: Iterable<Item>,
  profile?: string,
) {
  const topic = site.names.events
  await new Cluster(kafka.WEIR_BROKERS).create([topic], one.partitions)
  const definition = avroOf(one)
  const schemas = await registerDefinitions(kafka.WEIR_REGISTRY, definition ? { [topic]: definition } : {})
  function* records() {
    for (const value of events) yield { topic, timestamp: Date.now(), key: value.key, value }
  }
  const written = await writeInput(kafka.WEIR_BROKERS, records(), schemas, [
    `compression.type=${one.compression ?? 'none'}`,
  ])
  const delay = one.delayMs ? await startDelay(kafka.WEIR_BROKERS, one.delayMs) : undefined
  try {
    const run = await runJobIn(
      PROJECT,
      site.names.job,
      { ...site.env, ...(delay && { WEIR_BROKERS: delay.brokers }) },
      profile,
    )
    if (delay && delay.received() < written.bytes)
      throw new Error('The run is void: it went around the delay.')
    return run
  } finally {
    delay?.stop()
  }
}

async function onEmbedded(site: Site, one: OddCase, events: Iterable<Item>, profile?: string) {
  const file = join(site.folder, 'input')
  const schema = avroOf(one) as avro.Schema | undefined
  if (schema) await pipeline(events, new avro.streams.BlockEncoder(schema), createWriteStream(file))
  else await writeFile(file, JSON.stringify([...events]))
  await site.weir(['publish', site.names.events, file])
  return runJobIn(PROJECT, site.names.job, site.env, profile)
}

function runCase(engine: Engine, one: OddCase, size: number, profile?: string): Promise<JobRun> {
  const { kafka } = engine
  const env = {
    BENCH_FORMAT: one.format ?? 'plain',
    ...(one.partitions && { BENCH_PARTITIONS: `${one.partitions}` }),
  }
  return atSite(engine, env, async (site) => {
    const { totals } = site.names
    const rows = new Map<string, Total>()
    const events = modelled(eventsOf(one, size), rows)
    const run = await (kafka
      ? onKafka(site, kafka, one, events, profile)
      : onEmbedded(site, one, events, profile))
    expectCount('the count of dead letters', run.figures.deadLettered, 0)
    if (kafka) await checkTable(kafka, totals, rows)
    else {
      const { lines } = await site.weir<{ key: string; value: object }>(['read', totals])
      await checkRows(
        totals,
        lines.map(({ key, value }) => [key, value] as const),
        rows,
      )
    }
    return run
  })
}

/** One table for each engine, with the worst gap first. */
export async function oddInputTables(
  engines: Engine[],
  { scale, profile, cases }: OddOptions,
): Promise<string> {
  const size = Math.max(1000, Math.round(EVENTS * scale))
  const tables: string[] = []
  for (const engine of engines) {
    const results: (JobRun & { label: string; rate: number })[] = []
    // The broker's code is compiled as it runs, which would count against the first case.
    if (engine.kafka) await runCase(engine, ODD_CASES.plain!, size)
    for (const [name, one] of Object.entries(ODD_CASES)) {
      if (cases && name !== 'plain' && !cases.includes(name)) continue
      if (!engine.kafka && (one.compression || one.delayMs)) continue
      const run = await runCase(engine, one, size, profile && join(profile, `${engine.label}-${name}`))
      console.error(`${engine.label}, ${name}: ${show(run.seconds, 1)} s; every row is right`)
      results.push({ ...run, label: one.label, rate: run.figures.read / run.workingSeconds })
    }
    const plain = results[0]!
    const rows = results
      .toSorted((a, b) => a.rate - b.rate)
      .map(({ label, rate, figures, cpuSeconds, peakMegabytes }) => [
        label,
        show(figures.read),
        show(rate),
        `${show(plain.rate / rate, 2)}x`,
        `${show((cpuSeconds * 1e6) / figures.read, 1)} µs`,
        `${show(peakMegabytes)} MB`,
      ])
    const heading = [
      engine.label,
      'Events',
      'Events a second',
      'Time against plain',
      'CPU an event',
      'Peak memory',
    ]
    tables.push(markdownTable([heading, ...rows]).join('\n'))
  }
  return tables.join('\n\n')
}
