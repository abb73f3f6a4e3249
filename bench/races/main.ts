// Runs Weir and Kafka Streams side by side on each kind of work. docs/speed.md gives the method.
import { mkdir, writeFile } from 'node:fs/promises'
import { availableParallelism, cpus } from 'node:os'
import { dirname, join } from 'node:path'
import { Argument, Command, InvalidArgumentError, Option } from 'commander'
import { useServices, type Services } from '../../test/services/index.js'
import { KAFKA_VERSION } from '../../test/services/kafka.js'
import { atLeast, profileOption, scaleOption } from '../options.js'
import type { Contender, Race } from './race.js'
import * as catchingUp from './rows/catching-up.js'
import { largeState, orderStatus } from './rows/orders.js'
import { coldStart, restart } from './rows/starting.js'
import { idle, latency, manyJobs } from './rows/steady.js'
import { showFigure, standing, standingsTable, type Report, type Standing } from './standings.js'
import { Track, type TrackOptions } from './track.js'

const RACES: Record<string, Race> = {
  'order-status': orderStatus,
  'large-state': largeState,
  join: catchingUp.join,
  window: catchingUp.window,
  filter: catchingUp.filter,
  latency,
  'cold-start': coldStart,
  restart,
  'many-jobs': manyJobs,
  idle,
}
const CONTENDERS: Contender[] = ['weir', 'peer']

interface Options extends TrackOptions {
  rounds: number
  only?: Contender
  out: string
}

async function runRow(row: string, env: Services['env'], options: Options): Promise<Standing[]> {
  const figures = Object.entries(RACES[row]!.figures)
  const track = new Track(env, { ...options, profile: options.profile && join(options.profile, row) })
  const runs: Record<Contender, Record<string, number>[]> = { weir: [], peer: [] }
  try {
    const run = await RACES[row]!.prepare(track)
    for (let round = 1; round <= options.rounds; round++) {
      for (const side of options.only ? [options.only] : CONTENDERS) {
        const result = await run(side)
        runs[side].push(result)
        const shown = figures.map(([name, figure]) => `${name} ${showFigure(result[name]!, figure)}`)
        console.error(`${row}, round ${round}, ${side}: ${shown.join(', ')}; its output is right`)
      }
    }
  } finally {
    await track
      .clear()
      .catch((error: Error) => console.error(`${row} left topics or groups: ${error.message}`))
  }
  return figures.map(([name, figure]) =>
    standing(row, figure, {
      weir: runs.weir.map((run) => run[name]!),
      peer: runs.peer.map((run) => run[name]!),
    }),
  )
}

async function main(rows: string[], options: Options): Promise<void> {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}, Kafka ${KAFKA_VERSION}`
  const report: Report = { machine, scale: options.scale, standings: [] }
  await mkdir(dirname(options.out), { recursive: true })
  const services = await useServices({ tunedFor: 'speed' })
  try {
    for (const row of rows.length > 0 ? rows : Object.keys(RACES)) {
      try {
        report.standings.push(...(await runRow(row, services.env, options)))
      } catch (error) {
        console.error(`${row} failed: ${(error as Error).message}`)
        const failed = { label: `${row}: failed`, unit: '', better: 'higher' } as const
        report.standings.push({ ...standing(row, failed, { weir: [], peer: [] }), met: false })
        process.exitCode = 1
      }
    }
  } finally {
    await services.stop()
  }
  await writeFile(options.out, `${JSON.stringify(report, null, 2)}\n`)
  console.log(standingsTable(report.standings))
}

function setting(text: string, earlier: TrackOptions['peer']) {
  const [, name, value] = /^([^=]+)=(.*)$/.exec(text) ?? []
  if (!name) throw new InvalidArgumentError('It must be name=value, such as commit.interval.ms=50.')
  return { ...earlier, [name]: value! }
}

await new Command('npm run bench:races --')
  .description('Runs each row on Weir and on Kafka Streams, in turn, checks their output and prints a table.')
  .addArgument(new Argument('[row...]', 'all of them, if none is named').choices(Object.keys(RACES)))
  .option('--rounds <n>', 'runs of each side', atLeast(1), 1)
  .addOption(scaleOption())
  .addOption(new Option('--only <side>', 'run one side').choices(CONTENDERS))
  .addOption(profileOption())
  .option('--peer <name=value>', 'change a setting of Kafka Streams; may be repeated', setting)
  .option('--out <file>', 'where the figures go, for bench/races/chart.ts', '.cache/races.json')
  .action(main)
  .parseAsync()
