import { Outage, WeirError } from '../base/errors.js'
import { subjectsOf } from '../codecs/formats.js'
import { withUsed } from '../codecs/subjects.js'
import type { Job } from '../declarations/job.js'
import { jobTopics, ownTopicsOf } from '../declarations/job-topics.js'
import type { Channel } from '../declarations/topic.js'
import { problemText } from '../evolution/problems.js'
import { compareSource } from '../evolution/subjects.js'
import type { TopicInfo, TopicSpec } from '../ports/engine.js'
import { requireTopics, specOf, type Services } from '../project/services.js'
import { ownSpecs, taskCount } from '../runtime/own-topics.js'
import type { Plan } from '../runtime/plan.js'
import { rebuildCommand } from '../runtime/stored-check.js'
import { checkEveryVersion, type Topology } from '../runtime/topology.js'

/** Creates the job's own topics and registers its outputs' schemas if need be, and checks that all of them fit. */
export async function planJob(
  services: Services,
  job: Job,
  topology: Topology,
  group: string,
  createTopics: boolean,
): Promise<Plan> {
  const { engine } = services
  const own = jobTopics(group)
  const inputs = Object.values(job.from)
  const tables = topology.tables.map((table) => table.name)
  const ownNames = [...ownTopicsOf(group), ...tables]
  const [outside, existing] = await Promise.all([
    requireTopics(
      services,
      [...inputs.filter(({ name }) => !tables.includes(name)), ...topology.topics],
      createTopics,
    ),
    engine.describeTopics(ownNames),
  ])
  checkEveryVersion(job, topology, outside)

  const inputInfos = inputs.flatMap(({ name }) => outside.get(name) ?? [])
  const partitions = taskCount(group, topology.tables, inputInfos, existing)
  const specs = [
    ...ownSpecs(job, group, partitions, inputInfos),
    ...topology.tables.map((table) => specOf(table, partitions)),
  ]
  const missing = specs.filter(({ name }) => !existing.has(name))
  const [created] = await Promise.all([
    missing.length > 0 ? engine.createTopics(missing).then(() => engine.describeTopics(ownNames)) : existing,
    ...topology.topics.map((topic) => services.codecs.of(topic).prepareToWrite()),
    prepareState(
      services,
      [...topology.tables, ...topology.subjects],
      rebuildCommand({ job: job.name, group }, topology),
    ),
  ])
  for (const spec of specs) checkOwnTopic(spec, created.get(spec.name)!)

  const topics = new Map([...outside, ...created])
  return {
    job: job.name,
    group,
    ...own,
    partitions,
    inputs: inputs.map(({ name }) => name),
    tables,
    hops: topology.hops,
    topics,
  }
}

/** If stored values would not follow a change, registering it is only half of the way on. */
async function prepareState(
  { codecs, registry }: Services,
  channels: readonly Channel[],
  rebuild: string,
): Promise<void> {
  try {
    await Promise.all(channels.map((channel) => codecs.of(channel).prepareToWrite()))
  } catch (error) {
    if (error instanceof Outage || !(error instanceof WeirError)) throw error
    const verdicts = await Promise.all(
      withUsed(channels.flatMap(subjectsOf)).map((subject) => compareSource(registry, subject, 'BACKWARD')),
    )
    const broken = verdicts.filter(({ problems }) => problems.length > 0)
    if (broken.length === 0) throw error
    const reasons = broken.flatMap(({ problems }) => problems.map((problem) => `  ${problemText(problem)}\n`))
    const subjects = broken.map(({ subject }) => subject).join(' ')
    const lift = broken.some(({ refusedBy }) => refusedBy) ? ' --lift-rule' : ''
    throw new WeirError(
      `Its new schema cannot read what it has stored:\n${reasons.join('')}Nothing is lost. To keep the schema as ` +
        `it is, which also breaks whoever else reads it, run \`weir schemas register --allow-breaking ${subjects}${lift}\` ` +
        `and rebuild the job's state from its input: \`${rebuild}\`.`,
    )
  }
}

function checkOwnTopic(spec: TopicSpec, { name, partitions, compacted, expires }: TopicInfo): void {
  if (partitions !== spec.partitions) {
    throw new WeirError(
      `${name} has ${partitions} partitions, but the job's state has ${spec.partitions}, and they must be the ` +
        'same. If the topic is empty, delete it and Weir will create it; if not, use another name.',
    )
  }
  if (spec.config?.['cleanup.policy'] === 'compact' && (!compacted || expires)) {
    throw new WeirError(
      `${name} holds the job's state, but retention would delete from it. Set its cleanup.policy to compact alone.`,
    )
  }
}
