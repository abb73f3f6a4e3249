import { createInterface } from 'node:readline/promises'
import { openHistory, type JobHistory } from '../admin/job-history.js'
import {
  finishInterrupted,
  interruptedRewind,
  planRewind,
  rewind as carryOut,
  type RewindPlan,
  type RewindRequest,
} from '../admin/rewind.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { formatTime, parseTime } from '../base/time.js'
import { outputsOf } from '../runtime/topology.js'
import { print } from './output.js'
import { withJob, type JobOptions } from './with-job.js'

export interface RewindOptions extends JobOptions {
  readonly to: string
  readonly yes?: boolean
  readonly dryRun?: boolean
  readonly resend?: boolean
  readonly skipMissing?: boolean
}

export async function rewind(name: string, options: RewindOptions): Promise<void> {
  const { to, json, dryRun, resend } = options
  const request = { to, target: targetOf(to), skipMissing: options.skipMissing ?? false }
  await withJob(name, options, async ({ services, job, group }) => {
    const history = await openHistory(services.engine, group)
    const progress = (done: number): void =>
      log.info(`rolled back ${done} of ${history.tasks.length} partitions`)
    if (await finishedInterrupted(history, options, progress)) return

    const { senders } = outputsOf(job)
    const plan = await planRewind(history, request)
    await print(
      json
        ? [JSON.stringify({ job: name, to, ...plan, senders, resend })]
        : describe(name, request, plan, senders, resend),
    )
    if (dryRun) return
    if (senders.length > 0 && resend === undefined) {
      throw new WeirError(
        `${name} acts on the outside. Pass --resend to send these again, or --no-resend not to. Nothing was changed.`,
      )
    }
    if (!options.yes) await confirm()
    const snapshot = await carryOut(services, history, request, senders.length === 0 || resend!, progress)
    const summary = `Rewound ${name}. It rereads its input as it runs. To undo this: weir rewind ${name} --to ${snapshot}`
    await print([json ? JSON.stringify({ job: name, rewound: true, snapshot }) : summary])
  })
}

/** Returns true if the interrupted rewind was the one asked for. */
async function finishedInterrupted(
  history: JobHistory,
  { to, json, dryRun }: RewindOptions,
  progress: (done: number) => void,
): Promise<boolean> {
  const interrupted = await interruptedRewind(history)
  if (interrupted === undefined) return false
  const what = `the interrupted rewind of ${history.group} to ${interrupted}`
  if (dryRun) throw new WeirError(`First finish ${what}: run that command again, or run the job.`)
  await finishInterrupted(history, progress)
  if (interrupted !== to) log.info(`Finished ${what}.`)
  else await print([json ? JSON.stringify({ job: history.group, rewound: true }) : `Finished ${what}.`])
  return interrupted === to
}

function targetOf(to: string): RewindRequest['target'] {
  if (to === 'start') return to
  // A snapshot's name starts with a letter.
  if (/^[a-z]/i.test(to)) return { snapshot: to }
  const time = parseTime('--to', to)
  if (time > Date.now()) throw new WeirError(`--to ${to} is ${formatTime(time)}, which is in the future.`)
  return { time }
}

function describe(
  name: string,
  { to, target }: RewindRequest,
  plan: RewindPlan,
  senders: readonly string[],
  resend?: boolean,
): string[] {
  const count = (number: number): string => number.toLocaleString('en')
  const asked = typeof target === 'object' && 'time' in target ? formatTime(target.time) : to
  const reached = plan.time === null ? 'its start, with no state' : formatTime(plan.time)
  const inputs = [...new Set(plan.inputs.map(({ topic }) => topic))].flatMap((topic) => {
    const moves = plan.inputs
      .filter((input) => input.topic === topic)
      .sort((a, b) => a.partition - b.partition)
    const reread = moves.reduce((sum, { from, to }) => sum + Math.max(from - to, 0), 0)
    return [
      `  ${topic}: up to ${count(reread)} records are reread`,
      ...moves.map(({ partition, from, to }) => `    partition ${partition}: offset ${from} to ${to}`),
    ]
  })
  const changes = Object.entries(plan.changes).map(
    ([store, { restored, deleted }]) =>
      `  ${store}: ${count(restored)} keys get their earlier value, ${count(deleted)} are deleted`,
  )
  const sending =
    resend === undefined
      ? 'Sent again with --resend, and not with --no-resend'
      : resend
        ? 'Sent again'
        : 'Not sent again'
  return [
    `Asked for ${asked}, ${name} goes back to ${reached}.`,
    'Inputs:',
    ...inputs,
    changes.length > 0 ? 'State:' : 'State: no change',
    ...changes,
    ...(senders.length > 0
      ? [`${sending}, for the records that are reread:`, ...senders.map((sender) => `  ${sender}`)]
      : []),
  ]
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new WeirError('There is no terminal to ask on. Pass --yes to go ahead. Nothing was changed.')
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve(''))
    terminal.question('Rewind? [y/N] ').then(resolve, () => resolve(''))
  })
  terminal.close()
  if (!/^y(es)?$/i.test(answer.trim())) throw new WeirError('Nothing was changed.')
}
