import { DeadLetters } from '../admin/dead-letters.js'
import type { LetterFilter } from '../admin/letter.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Project } from '../project/project.js'
import { counted, print, printEach } from './output.js'
import { periodOf } from './period.js'
import { jsonLine, letterLine } from './record-lines.js'
import { withJob, type JobOptions } from './with-job.js'

export interface DlqOptions extends JobOptions {
  readonly key?: string[]
  readonly error?: string
  readonly since?: string
  readonly until?: string
  readonly all?: boolean
}

export async function list(job: string, options: DlqOptions): Promise<void> {
  const filter = filterOf(options)
  await withLetters(job, options, async (letters, { channels }) => {
    let count = 0
    await letters?.list(filter, channels, (found) => {
      count += found.length
      return printEach(found, options.json ? jsonLine : letterLine)
    })
    if (count === 0) log.info(`${job} has no dead letters${isEmpty(filter) ? '' : ' that match'}.`)
  })
}

export async function settle(action: 'redrive' | 'drop', job: string, options: DlqOptions): Promise<void> {
  const filter = filterOf(options)
  if (action === 'drop' && isEmpty(filter) && !options.all) {
    throw new WeirError(
      'A drop cannot be undone. Choose letters with --key, --error, --since or --until, or pass --all.',
    )
  }
  await withLetters(job, options, async (letters, { channels }) => {
    const count = (await letters?.[action]({ ...filter, channels })) ?? 0
    const [field, verb] = action === 'drop' ? ['dropped', 'Dropped'] : ['redriven', 'Redrove']
    const summary = `${verb} ${counted(count, 'dead letter')} of ${job}.`
    await print([options.json ? JSON.stringify({ job, [field]: count }) : summary])
  })
}

function filterOf({ key: keys, error, ...period }: DlqOptions): LetterFilter {
  // As a shell variable that is not set gives, and an empty --error would match everything.
  if (error?.trim() === '' || keys?.includes('')) throw new WeirError('--key and --error must not be empty.')
  return { keys, error, ...periodOf(period) }
}

function isEmpty(filter: LetterFilter): boolean {
  return Object.values(filter).every((condition) => condition === undefined)
}

function withLetters(
  name: string,
  options: DlqOptions,
  work: (letters: DeadLetters | undefined, project: Project) => Promise<void>,
): Promise<void> {
  return withJob(name, options, async ({ services, group, project }) =>
    work(await DeadLetters.open(services, group), project),
  )
}
