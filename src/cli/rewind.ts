import { createInterface } from 'node:readline/promises'
import { openHistory, type JobHistory } from '../admin/job-history.js'
import {
  finishInterrupted,
  interruptedRewind,
  planRewind,
  rewind as carryOut,
  targetOf,
} from '../admin/rewind.js'
import { describePlan } from '../admin/rewind-text.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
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
        : describePlan(name, request, plan, senders, resend),
    )
    if (dryRun) return
    if (senders.length > 0 && resend === undefined) {
      throw new WeirError(
        `${name} has effects or publishes events, as the plan shows. Pass --resend to send them again for the ` +
          'records that are reread, or --no-resend not to. Nothing was changed.',
      )
    }
    if (!options.yes) await confirm()
    const snapshot = await carryOut(
      services,
      history,
      request,
      senders.length > 0 ? resend : undefined,
      progress,
    )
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
  if (dryRun)
    throw new WeirError(
      `There can be no plan until ${what} is finished. Run that command again, or run the job.`,
    )
  await finishInterrupted(history, progress)
  if (interrupted !== to) log.info(`Finished ${what}.`)
  else await print([json ? JSON.stringify({ job: history.group, rewound: true }) : `Finished ${what}.`])
  return interrupted === to
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new WeirError('There is no terminal to ask on. Pass --yes to go ahead. Nothing was changed.')
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const answer = await new Promise<string | undefined>((resolve) => {
    terminal.once('close', () => resolve(undefined))
    terminal.question('Rewind? [y/N] ').then(resolve, () => resolve(undefined))
  })
  terminal.close()
  // Ctrl-C and Ctrl-D leave the cursor after the question.
  if (answer === undefined) process.stderr.write('\n')
  if (!/^y(es)?$/i.test(answer?.trim() ?? '')) throw new WeirError('Cancelled. Nothing was changed.')
}
