import { WeirError } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import type { Table, Topic } from '../declarations/topic.js'
import type { Format } from '../operators/step.js'
import type { TopicInfo } from '../ports/engine.js'
import type { Voucher } from '../state/passed-versions.js'
import type { JobContext } from './context.js'
import { dryPipeline, inertServices } from './dry-run.js'
import type { Pipeline } from './pipeline.js'
import { Findings } from './probe/findings.js'
import { judgeWritten } from './probe/stock-operators.js'
import { watchOperators } from './probe/stock-watch.js'

export interface Outputs {
  readonly tables: readonly Table[]
  readonly topics: readonly Topic[]
  /** They stand for the schemas of private state, in the registry alone. */
  readonly subjects: readonly Topic[]
  /** The operators that act outside the job, and would do so again after a rewind. */
  readonly senders: readonly string[]
}

/** What a job's `run` builds, learnt by building it once and running it on no input. */
export interface Topology extends Outputs {
  /** No stock operator in it can hold a message back. */
  readonly synchronous: boolean
  /** The names of its operators' own stores. */
  readonly stores: readonly string[]
  /** To read them outside a task. Those of private state work only through their subjects' codecs. */
  readonly formats: ReadonlyMap<string, Format<unknown>>
  /** It remembers more than the calls that it has yet to make. */
  readonly stateful: boolean
  /** The pairing that would save most, for a task that has none yet. */
  readonly voucher: Voucher | undefined
  readonly hops: number
  /** Operators whose unfinished messages may be what a later operator's deadline waits for. */
  readonly feedDeadlines: ReadonlySet<string>
  /** For each operator: the sources' entries and the operators that lead to it, itself included. */
  readonly feeders: ReadonlyMap<string, ReadonlySet<string>>
  /** The inputs that do more than give rows to a join. */
  readonly mainInputs: ReadonlySet<string>
  /** Inputs that must not be compacted, with the operator that says so. */
  readonly needsEveryVersion: ReadonlyMap<string, string>
}

const EMPTY_RUN_MS = 1000

/** Throws a `WeirError` for a pipeline that would go wrong. */
export async function topologyOf(job: Job, injected: JobContext['injected']): Promise<Topology> {
  const { pipeline, findings } = await probe(job, injected, false)
  // Every task calls `run`, so it has to work a second time.
  await probe(job, injected, true)
  pipeline.steps.flatMap((step) => step.tables).forEach(checkOwnTable)
  return {
    ...declaredOutputs(pipeline),
    synchronous: findings.uses.every((use) => use.synchronous),
    stores: pipeline.steps.flatMap((step) => step.stores),
    formats: pipeline.workspace.formats,
    stateful: pipeline.steps.some((step) => !step.backlog && step.stores.length + step.tables.length > 0),
    voucher: voucherIn(pipeline),
    hops: pipeline.router.size - pipeline.feeds.size,
    feedDeadlines: findings.feedDeadlines,
    feeders: findings.feeders,
    mainInputs: findings.mainInputs,
    needsEveryVersion: findings.needsEveryVersion,
  }
}

/** A table is its job's changelog, so each row must be in the partition of its key's text. */
function checkOwnTable({ name, keyFormat, headers }: Table): void {
  if (keyFormat === 'string' && !headers) return
  throw new WeirError(
    `the job writes the table ${name}, whose rows have text keys and Weir's own headers. Remove its ` +
      `${headers ? '{ header }' : 'keyFormat'} option, and use publishTo() for a topic that needs it.`,
  )
}

async function probe(job: Job, injected: JobContext['injected'], unbatch: boolean) {
  const findings = new Findings()
  const pipeline = dryPipeline(job, injected, findings)
  try {
    const start = (): void => {
      pipeline.build()
      pipeline.open()
    }
    judgeWritten(watchOperators(start, unbatch))
    if (pipeline.failure) throw pipeline.failure.error
    findings.checkSubscriptions(job, pipeline)
    await emptyRun(pipeline)
    findings.checkSilence()
  } finally {
    pipeline.abort()
  }
  return { pipeline, findings }
}

export function checkEveryVersion(job: Job, topology: Topology, found: ReadonlyMap<string, TopicInfo>): void {
  for (const { name, kind } of Object.values(job.from)) {
    const operator = topology.needsEveryVersion.get(name)
    if (!operator || (kind === 'topic' && !found.get(name)?.compacted)) continue
    throw new WeirError(
      `${operator}() needs every version, but ${name} is compacted, so it can lose some. ` +
        'Read a topic that keeps them all, or use dropStale().',
    )
  }
}

/** What a job writes, as far as can be told without starting its services. */
export function outputsOf(job: Job): Outputs {
  const pipeline = dryPipeline(job, inertServices(job))
  try {
    pipeline.build()
  } catch {
    // It may need its real services. A rewind must not take that to mean that it sends nothing.
    return { ...declaredOutputs(pipeline), senders: ['any effects and events that it has'] }
  }
  return declaredOutputs(pipeline)
}

function declaredOutputs({ steps }: Pipeline): Outputs {
  return {
    tables: steps.flatMap((step) => step.tables),
    topics: [...new Set(steps.flatMap((step) => step.topics))],
    subjects: steps.flatMap((step) => step.subjects),
    senders: steps.flatMap(({ options }) => options.sends ?? []),
  }
}

function voucherIn({ steps }: Pipeline): Voucher | undefined {
  const at = steps.findIndex((step) => step.passed?.vouchable)
  const [table] = steps.slice(at + 1).flatMap((step) => step.tables)
  return at >= 0 && table ? { store: steps[at]!.name, table: table.name } : undefined
}

async function emptyRun(pipeline: Pipeline): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const ended = await new Promise<boolean>((resolve) => {
    if (pipeline.close(() => resolve(true))) resolve(true)
    else timer = setTimeout(resolve, EMPTY_RUN_MS, false)
  })
  clearTimeout(timer)
  if (pipeline.failure) throw pipeline.failure.error
  if (ended) return
  throw new WeirError(
    'the pipeline does not complete when its sources do, so it could never commit. ' +
      'Remove interval(), timer(), a Subject or the like; for time, use perKey() with a timer.',
  )
}
