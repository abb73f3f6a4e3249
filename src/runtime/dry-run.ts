import { messageOf, WeirError } from '../base/errors.js'
import { Codecs } from '../codecs/codec.js'
import type { Job } from '../declarations/job.js'
import { jobTopics } from '../declarations/job-topics.js'
import type { TopicInfo } from '../ports/engine.js'
import type { Registry } from '../ports/registry.js'
import { State } from '../state/state.js'
import type { JobContext } from './context.js'
import { FailureLimits } from './failure-limits.js'
import { Pipeline, type Inspector } from './pipeline.js'
import type { Plan } from './plan.js'
import { Workspace } from './workspace.js'

/** A pipeline that is connected to nothing. */
export function dryPipeline(job: Job, injected: JobContext['injected'], inspector?: Inspector): Pipeline {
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

/** Stand-ins for a job's services, which do nothing. */
export function inertServices(job: Job): JobContext['injected'] {
  const inert: unknown = new Proxy(() => {}, { get: () => inert, apply: () => inert })
  return Object.fromEntries(Object.keys(job.inject).map((name) => [name, inert]))
}

/** A job's pipeline, with stand-ins for its services. */
export function buildDry(workspace: Workspace): Pipeline {
  try {
    return new Pipeline(workspace, true).build()
  } catch (error) {
    const { name, inject } = workspace.context.job
    const hint =
      Object.keys(inject).length > 0 ? ' Its services are not started here: use them only in callbacks.' : ''
    throw new WeirError(
      `Cannot build the pipeline of ${name}: ${messageOf(error).replace(/\.?$/, '.')}${hint}`,
    )
  }
}
