import { declaredIn } from '../admin/topics/declared.js'
import type { Change } from '../admin/topics/difference.js'
import { applyTopics, planTopics, type TopicPlan } from '../admin/topics/index.js'
import { WeirError } from '../base/errors.js'
import { checkName } from '../declarations/topic.js'
import type { Engine, TopicSpec } from '../ports/engine.js'
import { openEngine } from '../project/engines.js'
import { loadProject } from '../project/project.js'
import { ignoreClosedOutput, print } from './output.js'

export interface TopicsOptions {
  readonly json?: boolean
  readonly region?: string
  readonly allow?: readonly string[]
  readonly check?: boolean
}

type Status = 'planned' | 'done' | 'held'

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 }

export function plan(options: TopicsOptions): Promise<void> {
  return withPlan(options, async (plan) => {
    const steps = [...plan.create, ...plan.change]
    if (options.check && steps.length + plan.held.length > 0) process.exitCode = 2
    for (const step of steps) await show(step, 'planned', options)
    await conclude(plan, ['to create', 'to make'], options)
  })
}

export function apply(options: TopicsOptions): Promise<void> {
  return withPlan(options, async (plan, engine) => {
    await applyTopics(engine, plan, (step) => show(step, 'done', options))
    if (plan.held.length > 0) process.exitCode = 2
    await conclude(plan, ['created', 'made'], options)
  })
}

async function withPlan(
  { region, allow = [] }: TopicsOptions,
  work: (plan: TopicPlan, engine: Engine) => Promise<void>,
): Promise<void> {
  if (region !== undefined) checkName('--region', region, 50)
  // A plan without one of the jobs would pass for a whole one.
  const project = await loadProject({ everyJob: true })
  const declared = await declaredIn(project)
  if (declared.channels.size === 0)
    throw new WeirError(
      "No topics are declared here. Run weir in your project's folder, or start one with `weir init`.",
    )
  const engine = await openEngine(project.settings)
  try {
    await work(
      await planTopics(engine, declared, { region: region ?? project.settings.region, allow }),
      engine,
    )
  } finally {
    await engine.close()
  }
}

async function conclude(plan: TopicPlan, [created, made]: string[], options: TopicsOptions): Promise<void> {
  for (const step of plan.held) await show(step, 'held', options)
  const topics = `Topics: ${plan.create.length} ${created}, ${plan.unchanged} as declared.`
  const changes = `Changes: ${plan.change.length} ${made}, ${plan.held.length} held back.`
  if (!options.json) await print([`${topics} ${changes}`]).catch(ignoreClosedOutput)
}

function show(step: TopicSpec | Change, status: Status, { json }: TopicsOptions): Promise<void> {
  const fields =
    'topic' in step
      ? { action: 'change', ...step }
      : { action: 'create', topic: step.name, partitions: step.partitions, config: step.config }
  // The work goes on if nobody reads of it.
  return print(json ? [JSON.stringify({ ...fields, status })] : linesOf(step, status)).catch(
    ignoreClosedOutput,
  )
}

function linesOf(step: TopicSpec | Change, status: Status): string[] {
  if (!('topic' in step)) {
    const settings = Object.entries({ partitions: `${step.partitions}`, ...step.config })
      .filter(([setting]) => setting !== 'max.message.bytes')
      .map(([setting, value]) => `${setting} ${valueText(setting, value)}`)
    return [`+ ${step.name}: ${settings.join(', ')}`]
  }
  const { topic, setting, from, to, verdict, reason } = step
  const held = status === 'held'
  const line = `${held ? '!' : '~'} ${topic}: ${setting} from ${valueText(setting, from)} to ${valueText(setting, to)}`
  const way = held && verdict === 'risky' ? ` To go ahead, pass --allow ${topic}` : ''
  return reason ? [line, `    ${reason}${way}`] : [line]
}

function valueText(setting: string, value: string): string {
  if (setting !== 'retention.ms') return value
  let left = Number(value)
  if (left < 0 || left > Number.MAX_SAFE_INTEGER) return 'forever'
  const parts = Object.entries(UNITS).flatMap(([unit, ms]) => {
    const count = Math.floor(left / ms)
    left %= ms
    return count > 0 ? `${count}${unit}` : []
  })
  return parts.join(' ') || '0'
}
