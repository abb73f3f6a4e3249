import { markdownTable, show } from '../report.js'
import { CALL_MS, CONCURRENCY, slowCall } from './declarations.js'
import type { JobRun } from './run-job.js'

const BARE_LOOP_MS = 2000

export interface Result extends JobRun {
  label: string
  events: number
  /** For the webhook: requests a second from undici alone. */
  bareRate: number | undefined
}

const rateOf = ({ events, workingSeconds }: Result) => events / workingSeconds

export function operatorTable(results: Iterable<Result>): string {
  return markdownTable([
    ['', 'Events', 'Seconds', 'Events a second', 'CPU an event', 'Peak memory'],
    ...[...results].map((result) => [
      result.label,
      show(result.events),
      show(result.seconds, 1),
      show(rateOf(result)),
      `${show((result.cpuSeconds * 1e6) / result.events, 1)} µs`,
      `${show(result.peakMegabytes)} MB`,
    ]),
  ]).join('\n')
}

/** The ratios, for those of their cases that ran. */
export async function targets(results: ReadonlyMap<string, Result>): Promise<string[]> {
  const [effect, clean, poisoned, hook] = ['slow-effect', 'fold', 'poison', 'webhook'].map((name) =>
    results.get(name),
  )
  const lines: string[] = []
  if (effect) {
    const share = (of: number) => `${show((100 * rateOf(effect)) / of)}% of ${show(of)}`
    const ideal = share((CONCURRENCY * 1000) / CALL_MS)
    lines.push(
      `effect: ${ideal} a second, the ideal (target: 80%); ${share(await bareRate())}, a bare loop's rate`,
    )
  }
  if (clean && poisoned) {
    const ratio = (figure: 'seconds' | 'workingSeconds') => `${show(poisoned[figure] / clean[figure], 2)}x`
    lines.push(
      `1% poisonous: ${ratio('seconds')} a clean run's time (target: at most 2x); ${ratio('workingSeconds')} without start-up`,
    )
  }
  if (hook?.bareRate) {
    const share = show((100 * rateOf(hook)) / hook.bareRate)
    lines.push(`webhook: ${share}% of bare undici's ${show(hook.bareRate)} a second (target: 70%)`)
  }
  return lines
}

/** Calls a second with nothing else to do. Timers fire late, so it is below the ideal. */
async function bareRate(): Promise<number> {
  const startedAt = performance.now()
  let calls = 0
  const loop = async () => {
    for (; performance.now() - startedAt < BARE_LOOP_MS; calls++) await slowCall()
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, loop))
  return (calls * 1000) / (performance.now() - startedAt)
}
