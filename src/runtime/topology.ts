import { Codecs } from '../avro/codec.js'
import { WeirError } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import type { Table, Topic } from '../declarations/topic.js'
import type { InputOptions } from '../operators/step.js'
import type { TopicInfo } from '../ports/engine.js'
import type { Registry } from '../ports/registry.js'
import type { Voucher } from '../state/passed-versions.js'
import { State } from '../state/state.js'
import { FailureLimits } from './failure-limits.js'
import { sourceEntry } from './parcel.js'
import { Pipeline, type Inspector } from './pipeline.js'
import { jobTopics, type Plan } from './plan.js'
import { framesAbove, type Frame } from './stock-frames.js'
import { judgeOperators, judgeWritten, type StockUse } from './stock-operators.js'
import { watchOperators } from './stock-watch.js'
import type { TaskStep } from './task-step.js'
import { Workspace, type JobContext } from './workspace.js'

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
  /** It remembers more than the calls that it has yet to make. */
  readonly stateful: boolean
  /** The pairing that would save most, for a task that has none yet. */
  readonly voucher: Voucher | undefined
  readonly hops: number
  /** Operators whose unfinished messages may be what a later operator's deadline waits for. */
  readonly feedDeadlines: ReadonlySet<string>
  /** For each operator with a backlog: the sources' entries and the operators that lead to it, itself included. */
  readonly feeders: ReadonlyMap<string, ReadonlySet<string>>
  /** Inputs that must not be compacted, with the operator that says so. */
  readonly needsEveryVersion: ReadonlyMap<string, string>
}

const EMPTY_RUN_MS = 1000

/** Throws a `WeirError` for a pipeline that would go wrong. */
export async function topologyOf(job: Job, injected: JobContext['injected']): Promise<Topology> {
  const { pipeline, findings } = await probe(job, injected, false)
  // Every task calls `run`, so it has to work a second time.
  await probe(job, injected, true)
  return {
    ...declaredOutputs(pipeline),
    synchronous: findings.uses.every((use) => use.synchronous),
    stores: pipeline.steps.flatMap((step) => step.stores),
    stateful: pipeline.steps.some((step) => !step.backlog && step.stores.length + step.tables.length > 0),
    voucher: voucherIn(pipeline),
    hops: pipeline.router.size - pipeline.feeds.size,
    feedDeadlines: findings.feedDeadlines,
    feeders: findings.feeders,
    needsEveryVersion: findings.needsEveryVersion,
  }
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
    // Running the job reports it.
  }
  return declaredOutputs(pipeline)
}

/** Stand-ins for a job's services, which do nothing. */
export function inertServices(job: Job): JobContext['injected'] {
  const inert: unknown = new Proxy(() => {}, { get: () => inert, apply: () => inert })
  return Object.fromEntries(Object.keys(job.inject).map((name) => [name, inert]))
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

class Findings implements Inspector {
  readonly uses: StockUse[] = []
  readonly needsEveryVersion = new Map<string, string>()
  readonly feedDeadlines = new Set<string>()
  readonly feeders = new Map<string, Set<string>>()
  private readonly stacks: Frame[][] = []
  private readonly sources = new Set<string>()
  private readonly subscriptions = new Map<InputOptions, number>()
  /** The operators that whatever is being subscribed to feeds. */
  private path: { step: TaskStep<unknown>; input: InputOptions }[] = []
  private emitted = false

  sourceSubscribed(topic: string): void {
    this.sources.add(topic)
    this.feedsPath(sourceEntry(topic))
    // What feeds a second input does not pass through the operator, so later operators have no say in it.
    const passed = this.path.slice(
      Math.max(
        0,
        this.path.findLastIndex(({ input }) => input.part !== undefined),
      ),
    )
    const demanding = passed.find(({ input }) => input.needsEveryVersion)
    if (demanding) this.needsEveryVersion.set(topic, demanding.step.options.kind)
    this.stacks.push(framesAbove(framesAbove))
  }

  subscribing(step: TaskStep<unknown>, input: InputOptions, subscribe: () => void): void {
    this.subscriptions.set(input, (this.subscriptions.get(input) ?? 0) + 1)
    if (step.backlog && this.path.some((later) => later.step.hasTimers)) this.feedDeadlines.add(step.name)
    if (step.backlog) this.feeders.set(step.name, new Set([step.name]))
    this.feedsPath(step.name)
    this.along([{ step, input }], subscribe)
  }

  branchSubscribed(): (subscribe: () => void) => void {
    const { path } = this
    this.stacks.push(framesAbove(framesAbove))
    return (subscribe) => this.along(path, subscribe)
  }

  private feedsPath(name: string): void {
    for (const { step } of this.path) this.feeders.get(step.name)?.add(name)
  }

  private along(more: Findings['path'], subscribe: () => void): void {
    const { path } = this
    this.path = [...path, ...more]
    subscribe()
    this.path = path
  }

  received(): void {
    this.emitted = true
  }

  checkSubscriptions(job: Job, { steps }: Pipeline): void {
    this.uses.push(...this.stacks.map(judgeOperators))
    for (const [alias, input] of Object.entries(job.from)) {
      if (this.sources.has(input.name)) continue
      throw new WeirError(
        `the pipeline does not subscribe to ${alias} at once, so its records would be lost. ` +
          'Combine sources with merge(), split one with branch(), and build the pipeline anew in each call of ' +
          'run(). If it is not needed, take it out of from.',
      )
    }
    for (const { options } of steps) {
      const count = this.subscriptions.get(options) ?? 0
      if (count === 0)
        throw new WeirError(`${options.kind}() is piped, but is not part of what run() returns.`)
      if (count > 1) {
        throw new WeirError(
          `${options.kind}() is subscribed ${count} times, so it would handle each message that often. ` +
            'To send its output down several pipelines, use branch().',
        )
      }
    }
  }

  checkSilence(): void {
    if (!this.emitted || this.uses.some((use) => use.batches)) return
    throw new WeirError(
      'the pipeline emits with no input, and would do so again at every commit. ' +
        'Remove startWith(), endWith(), of() or the like, and publish such a message to a topic.',
    )
  }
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

/** A pipeline that is connected to nothing. */
function dryPipeline(job: Job, injected: JobContext['injected'], inspector?: Inspector): Pipeline {
  return new Pipeline(new Workspace(dryContext(job, injected), 0, new State()), true, inspector)
}

export function dryContext(job: Job, injected: JobContext['injected']): JobContext {
  const anyTopic = { get: (name: string) => ({ name, partitions: 1, maxBatchBytes: Infinity }) as TopicInfo }
  const plan = { ...jobTopics(job.name), partitions: 1, topics: anyTopic } as Plan
  const codecs = new Codecs({} as Registry)
  const limits = new FailureLimits(job.stopAfter)
  const idle = { clock: Date.now, horizon: () => -Infinity, wake() {}, addTopic: () => Promise.resolve() }
  return { job, injected, plan, codecs, limits, shared: new Map(), share: 1, ...idle }
}
