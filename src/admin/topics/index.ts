import { WeirError } from '../../base/errors.js'
import type { Job } from '../../declarations/job.js'
import { groupOf, jobTopics } from '../../declarations/job-topics.js'
import type { Engine, TopicInfo, TopicSpec } from '../../ports/engine.js'
import { specOf } from '../../project/services.js'
import { ownSpecs, taskCount } from '../../runtime/own-topics.js'
import { regionsOf } from '../regions.js'
import type { Declared } from './declared.js'
import { differences, type Change, type Wanted } from './difference.js'

export interface TopicRequest {
  /** A region in which `perRegion` jobs are to have topics, besides those where they have them already. */
  readonly region: string | undefined
  /** The topics whose risky changes are asked for. */
  readonly allow: readonly string[]
}

export interface TopicPlan {
  readonly create: readonly TopicSpec[]
  readonly change: readonly Change[]
  /** Impossible, or risky and not asked for. */
  readonly held: readonly Change[]
  readonly unchanged: number
}

/** What it would take for the engine to have the declared topics, and those of the jobs. Changes nothing. */
export async function planTopics(
  engine: Engine,
  declared: Declared,
  request: TopicRequest,
): Promise<TopicPlan> {
  const groups = await groupsOf(engine, declared, request.region)
  const ownNames = [...groups.values()]
    .flat()
    .flatMap((group) => Object.values<string>({ ...jobTopics(group) }))
  const names = [...declared.channels.keys(), ...ownNames]
  const unknown = request.allow.find((name) => !names.includes(name))
  if (unknown !== undefined) {
    throw new WeirError(
      `--allow names "${unknown}", which is not one of this project's topics. Copy the name from \`weir topics plan\`.`,
    )
  }
  const existing = await engine.describeTopics(names)
  const configs = await engine.topicConfigs([...existing.keys()])
  const wanted = wantedTopics(declared, groups, existing)
  const changes = wanted.flatMap((topic) => {
    const info = existing.get(topic.spec.name)
    return info ? differences(topic, { partitions: info.partitions, config: configs.get(info.name)! }) : []
  })
  const goes = ({ verdict, topic }: Change): boolean =>
    verdict === 'safe' || (verdict === 'risky' && request.allow.includes(topic))
  return {
    create: wanted.map(({ spec }) => spec).filter(({ name }) => !existing.has(name)),
    change: changes.filter(goes),
    held: changes.filter((change) => !goes(change)),
    unchanged: existing.size - new Set(changes.map(({ topic }) => topic)).size,
  }
}

/** Tells `done` of each step once it is made. After a failure, a new plan has what is left. */
export async function applyTopics(
  engine: Engine,
  { create, change }: TopicPlan,
  done: (step: TopicSpec | Change) => Promise<void>,
): Promise<void> {
  if (create.length > 0) await engine.createTopics(create)
  for (const spec of create) await done(spec)
  for (const name of new Set(change.map(({ topic }) => topic))) {
    const steps = change.filter(({ topic }) => topic === name)
    // Together, or a new cleanup policy would for a moment delete by the old retention.
    const { partitions, ...config } = Object.fromEntries(steps.map(({ setting, to }) => [setting, to]))
    await engine.alterTopic({ name, config, partitions: partitions ? Number(partitions) : undefined })
    for (const step of steps) await done(step)
  }
}

async function groupsOf(engine: Engine, declared: Declared, region: string | undefined) {
  const jobs = declared.jobs.map(({ job }) => job)
  const topics = jobs.some(({ perRegion }) => perRegion) ? await engine.listTopics() : []
  const groups = (job: Job): string[] => {
    if (!job.perRegion) return [job.name]
    const regions = new Set([...regionsOf(job, jobs, topics), ...(region === undefined ? [] : [region])])
    return [...regions].map((name) => groupOf(job, name))
  }
  return new Map(jobs.map((job) => [job, groups(job)]))
}

function wantedTopics(
  { channels, jobs }: Declared,
  groups: ReadonlyMap<Job, readonly string[]>,
  existing: ReadonlyMap<string, TopicInfo>,
): Wanted[] {
  const inputsOf = (job: Job, asking: readonly Job[]) =>
    Object.values(job.from).flatMap(({ name }) => {
      const partitions = partitionsOf(name, [...asking, job])
      return partitions ? { partitions, maxBatchBytes: existing.get(name)?.maxBatchBytes ?? 0 } : []
    })
  /** A new table takes after its job's inputs, which may be new tables too. `asking` ends a circle of them. */
  const partitionsOf = (name: string, asking: readonly Job[] = []): number | undefined => {
    const owner = jobs.find(({ tables }) => tables.some((table) => table.name === name))
    if (!owner) return existing.get(name)?.partitions ?? specOf(channels.get(name)!).partitions
    if (asking.includes(owner.job)) return undefined
    return taskCount(owner.job.name, owner.tables, inputsOf(owner.job, asking), existing)
  }

  const wanted = [...channels.values()].map((channel): Wanted => {
    const spec = specOf(channel, partitionsOf(channel.name))
    const { partitions, kind } = channel
    return { spec, partitions, config: spec.config ?? {}, holdsState: kind === 'table' }
  })
  for (const { job, tables } of jobs) {
    const inputs = inputsOf(job, [])
    for (const group of groups.get(job)!) {
      for (const spec of ownSpecs(job, group, taskCount(group, tables, inputs, existing), inputs)) {
        const config = { ...spec.config }
        // The project does not say how long dead letters are kept, so an operator may.
        if (spec.name === jobTopics(group).deadLetterTopic) delete config['retention.ms']
        wanted.push({ spec, partitions: undefined, config, holdsState: true })
      }
    }
  }
  return wanted
}
