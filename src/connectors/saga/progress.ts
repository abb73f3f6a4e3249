// What a saga's facts amount to.
import type { SagaState, StepState } from './state.js'
import type { SagaRow, SagaStepRow } from './table.js'

export interface StepRule {
  readonly name: string
  /** New sagas leave it out. */
  readonly retired: boolean
  readonly timeoutMs: number
  readonly compensation: { readonly timeoutMs: number } | undefined
}

export interface Rules<Step extends StepRule = StepRule> {
  readonly name: string
  readonly steps: readonly Step[]
  /** By present and former names. */
  readonly byName: ReadonlyMap<string, Step>
  readonly keepMs: number | undefined
}

/** Whether a saga that has turned back has yet to undo this step. */
export function isOwed(rules: Rules, { name, reply, undone, attempts }: StepState): boolean {
  return reply !== null && !undone && (attempts > 0 || rules.byName.get(name)?.compensation !== undefined)
}

/** Its command is out, and may still take effect. */
export function isUnanswered({ sent, reply, failed, undone }: StepState): boolean {
  return sent && reply === null && !failed && !undone
}

export function positionOf(rules: Rules, { start, why, steps }: SagaState): [SagaRow['status'], StepState?] {
  if (start === null) return ['unstarted']
  if (why === null) {
    const pending = steps.find(isUnanswered)
    return pending ? ['running', pending] : ['completed']
  }
  const owed = steps.findLast((step) => isOwed(rules, step))
  if (owed) return ['compensating', owed]
  // An earlier step without a compensation is one that needs none. The last was not expected to need one.
  const last = steps.at(-1)!
  return last.reply !== null && !last.undone ? ['needs_attention', last] : ['compensated']
}

export function outcomeOf(step: StepState, turnedBack: boolean): SagaStepRow['outcome'] {
  if (step.undone) return 'compensated'
  if (step.attempts > 0) return 'compensating'
  if (step.reply !== null) return 'succeeded'
  if (step.failed) return 'failed'
  if (step.timedOut) return 'timed_out'
  if (step.sent) return turnedBack ? 'abandoned' : 'pending'
  return turnedBack ? 'skipped' : 'waiting'
}

/** When it may be forgotten: never while anything can still be owed, or someone has to look at it. */
export function expiryOf(rules: Rules, saga: SagaState): number | undefined {
  if (rules.keepMs === undefined || saga.steps.some(isUnanswered)) return undefined
  const [, step] = positionOf(rules, saga)
  return step ? undefined : saga.updatedAt + rules.keepMs
}

/** When it next needs a tick. */
export function dueOf(rules: Rules, saga: SagaState): number | undefined {
  const due = saga.steps.reduce((soonest, step) => Math.min(soonest, step.due ?? Infinity), Infinity)
  return due < Infinity ? due : expiryOf(rules, saga)
}

export function rowOf(rules: Rules, saga: SagaState): SagaRow {
  const [status, current] = positionOf(rules, saga)
  const updated = new Date(saga.updatedAt).toISOString()
  const text = (time: number | null): string | null =>
    time === saga.updatedAt ? updated : time === null ? null : new Date(time).toISOString()
  return {
    status,
    step: current?.name ?? null,
    why: saga.why,
    started_at: text(saga.startedAt),
    updated_at: updated,
    steps: saga.steps.map((step) => ({
      name: step.name,
      outcome: outcomeOf(step, saga.why !== null),
      at: text(step.at),
      why: step.why,
      compensations: step.attempts,
    })),
  }
}
