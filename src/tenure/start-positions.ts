import { Fatal } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Engine, OffsetOutOfRange, Position, TopicPartition } from '../ports/engine.js'
import type { TaskContext } from '../runtime/context.js'
import type { Ledger } from '../runtime/ledger.js'
import type { StoredCheck } from '../runtime/stored-check.js'

export interface StartOptions extends StoredCheck {
  readonly engine: Engine
  readonly context: TaskContext
  readonly ledger: Ledger
}

/** Where a task goes on reading each partition, given the group's offset for it. Throws if it cannot go on. */
export async function startPositions(
  partitions: readonly TopicPartition[],
  committed: readonly (number | undefined)[],
  options: StartOptions,
): Promise<Position[]> {
  return Promise.all(
    partitions.map(async (partition, at) => {
      const offset = resumeAt(partition, committed[at], options) ?? (await firstOffset(partition, options))
      const position = { ...partition, offset }
      return options.skipMissing ? withinLog(position, options.engine) : position
    }),
  )
}

export function lostInput(cause: OffsetOutOfRange): Fatal {
  const { position, logStart } = cause
  const why =
    position.offset < logStart
      ? `Retention removed ${logStart - position.offset} offsets before the job had read them.`
      : 'The log has lost records that the job had read.'
  return new Fatal(
    `${cause.message} ${why} Pass --skip-missing to go on from what is left, and publish them again if you have a copy.`,
  )
}

function resumeAt(
  partition: TopicPartition,
  committed: number | undefined,
  { ledger, context }: StartOptions,
): number | undefined {
  const recorded = ledger.offsetOf(partition)
  const { topology, plan } = context
  if (topology.stateful && recorded !== undefined && committed !== undefined && committed !== recorded) {
    throw new Fatal(
      `The offset of group ${plan.group} in ${partition.topic} partition ${partition.partition} was moved to ` +
        `${committed}, but the job's state holds everything before ${recorded}. Going on would count events ` +
        `twice or miss some. To take offsets and state back together, run \`weir rewind ${plan.job} --to <time>\` or ` +
        '`--to start`. To go on from where the state is, delete the group.',
    )
  }
  // Kafka forgets the offsets of a group that has been empty for a week.
  return committed ?? recorded
}

async function firstOffset(
  partition: TopicPartition,
  { engine, context, ledger }: StartOptions,
): Promise<number> {
  const { start, from } = context.job
  const isEvents = Object.values(from).some(({ name, kind }) => name === partition.topic && kind === 'topic')
  // A table is only whole from its start, and so is a partition that a known topic has gained.
  const policy = isEvents && !ledger.knows(partition.topic) ? start : 'oldest'
  const at = policy === 'oldest' ? 'start' : policy === 'new' ? 'end' : context.clock() - policy.backMs
  return (await engine.listOffsets([partition], at))[0]!
}

async function withinLog(position: Position, engine: Engine): Promise<Position> {
  const [[start = 0], [end = 0]] = await Promise.all([
    engine.listOffsets([position], 'start'),
    engine.listOffsets([position], 'end'),
  ])
  const offset = Math.min(Math.max(position.offset, start), end)
  if (offset !== position.offset) {
    log.warn(
      `skipping from offset ${position.offset} to ${offset} in ${position.topic} partition ${position.partition}`,
    )
  }
  return { ...position, offset }
}
