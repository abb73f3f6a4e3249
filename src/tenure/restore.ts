import { Fatal } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Progress } from '../history/records.js'
import { identityOf, OffsetOutOfRange, type Engine, type Position } from '../ports/engine.js'
import { eachRecord, readRange } from '../ports/read-range.js'
import type { Plan } from '../runtime/plan.js'
import { changeApplier } from '../state/changelog.js'
import { State } from '../state/state.js'
import type { RestoreOrder } from './restore-order.js'

export interface RestoreOptions {
  readonly engine: Engine
  readonly plan: Plan
  readonly partition: number
  /** Bytes of memory that the state may take. */
  readonly budget: number
  readonly skipMissing: boolean
  readonly signal: AbortSignal
  readonly order?: RestoreOrder
  progress?(progress: Progress): void
  /** Saving blocks the thread, so it waits for this: a transaction in flight would time out. */
  betweenCommits?(): Promise<void> | undefined
}

/**
 * Brings a state up to the end of its changelogs, from nothing if what it holds cannot be trusted. Call it once
 * the group's offsets are stable: only then does the end include the former owner's last commit.
 */
export async function restore(local: State, options: RestoreOptions): Promise<State> {
  const { engine, plan, partition, skipMissing } = options
  const startedAt = Date.now()
  const changelogs = [plan.stateTopic, ...plan.tables].map((topic) => ({ topic, partition }))
  const [starts, ends] = await Promise.all([
    engine.listOffsets(changelogs, 'start'),
    engine.listOffsets(changelogs, 'end'),
  ])
  const identity = (topic: string): string => identityOf(engine, plan.topics.get(topic)!)

  const doubts = changelogs.flatMap(({ topic }, at) => {
    const known = local.changelogs[topic]
    if (!known) return []
    if (known.identity !== identity(topic)) return `it comes from another cluster, or an earlier ${topic}`
    if (known.offset > ends[at]!) return `it is ahead of ${topic}`
    const old = startedAt - local.currentAt > plan.topics.get(topic)!.deleteRetentionMs
    return old && known.offset < ends[at]! ? `deletes in ${topic} may have been compacted away since` : []
  })
  if (doubts[0])
    log.info(`${plan.job}: rebuilding the local state of partition ${partition}, as ${doubts[0]}`, plan.job)
  const fresh = doubts.length > 0 || Object.keys(local.changelogs).length === 0
  if (fresh) {
    // So that it is not trusted if this is cut short and it comes here again.
    local.changelogs = {}
    await local.disk?.discard()
  }
  const state = fresh ? new State(local.disk) : local

  const left = (): number =>
    changelogs.reduce((sum, { topic }, at) => sum + ends[at]! - (state.changelogs[topic]?.offset ?? 0), 0)
  const total = left()
  const moved = (): void => options.progress?.({ done: total - left(), total })
  if (total > 0) moved()

  try {
    for (const [at, { topic }] of changelogs.entries()) {
      const from = { topic, partition, offset: state.changelogs[topic]?.offset ?? 0 }
      if (from.offset < starts[at]!) {
        if (!skipMissing) throw new OffsetOutOfRange(from, starts[at]!, ends[at]!)
        from.offset = starts[at]!
      }
      await replay(state, from, ends[at]!, identity(topic), moved, options)
    }
  } catch (error) {
    throw error instanceof OffsetOutOfRange ? lostHistory(error) : error
  } finally {
    options.order?.leave(state)
  }
  state.currentAt = startedAt
  return state
}

async function replay(
  state: State,
  from: Position,
  end: number,
  identity: string,
  moved: () => void,
  options: RestoreOptions,
): Promise<void> {
  const { engine, plan, budget, signal } = options
  const apply = changeApplier(state, from.topic === plan.stateTopic ? undefined : from.topic)
  let { offset } = from
  state.changelogs[from.topic] = { identity, offset }
  for await (const slice of readRange(engine, from, end, signal)) {
    await options.order?.turnOf(state)
    eachRecord(slice, offset, end, apply)
    offset = Math.min(slice.nextOffset, end)
    state.changelogs[from.topic] = { identity, offset }
    moved()
    state.sweep()
    if (state.cells.bytesUsed <= budget) continue
    await options.betweenCommits?.()
    state.save(budget)
  }
}

function lostHistory(cause: OffsetOutOfRange): Fatal {
  return new Fatal(
    `${cause.message} That part of the job's state is gone: records were deleted from a topic that must only ` +
      'be compacted. Restore the topic from a copy, or pass --skip-missing to go on with what is left.',
  )
}
