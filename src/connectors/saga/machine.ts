// A saga's state machine. It is pure: it takes the time as an argument, and returns what to send.
import { Fatal, UnknownFormat } from '../../base/errors.js'
import {
  expiryOf,
  isOwed,
  isUnanswered,
  outcomeOf,
  positionOf,
  type Rules,
  type StepRule,
} from './progress.js'
import { blankSaga, blankStep, FORMAT, type SagaState, type StepState } from './state.js'

/** The waits between a compensation's tries double up to this. */
const LONGEST_WAIT_MS = 600_000

export type Input =
  | { readonly kind: 'start'; readonly value: Buffer; readonly id: string }
  | { readonly kind: 'success'; readonly step: string; readonly value: Buffer }
  | { readonly kind: 'failure'; readonly step: string; readonly why: string | undefined }
  | { readonly kind: 'undone'; readonly step: string }
  | { readonly kind: 'tick' }

export interface Send {
  readonly kind: 'command' | 'compensation'
  readonly step: string
  readonly again: boolean
}

export interface Transition {
  /** Null once it is forgotten. */
  readonly saga: SagaState | null
  readonly sends: readonly Send[]
}

/** Returns undefined if the input changes nothing. */
export function advance(
  rules: Rules,
  before: SagaState | undefined,
  input: Input,
  now: number,
): Transition | undefined {
  const saga = draftOf(rules, before ?? blankSaga())
  const ticking = input.kind === 'tick'
  if (ticking && before && (expiryOf(rules, saga) ?? Infinity) <= now) return { saga: null, sends: [] }

  const outcomes = saga.steps.map((step) => outcomeOf(step, saga.why !== null))
  if (!learn(rules, saga, input, now)) return undefined
  const sends: Send[] = []
  if (saga.start !== null) {
    checkDeclared(rules, saga.steps)
    saga.why ??= goForward(rules, saga.steps, sends, now, ticking)
    if (saga.why !== null) goBack(rules, saga.steps, sends, now, ticking)
  }
  saga.steps.forEach((step, at) => {
    if (outcomeOf(step, saga.why !== null) !== outcomes[at]) step.at = now
  })
  saga.updatedAt = now
  // By the clock, so that it still rises for a key that is forgotten and used again.
  saga.version = Math.max(saga.version + 1, now)
  return { saga, sends }
}

/** A copy to change, under the steps' present names. Until it starts, a saga follows the declaration. */
function draftOf(rules: Rules, saga: SagaState): SagaState {
  if (saga.format > FORMAT) throw new UnknownFormat(`The state of saga '${rules.name}'`, saga.format)
  const steps = saga.steps.map((step) => ({ ...step, name: rules.byName.get(step.name)?.name ?? step.name }))
  if (saga.start !== null) return { ...saga, steps }
  const heard = steps.filter((step) => step.at !== null)
  const planned = rules.steps.flatMap(
    ({ name, retired }) => heard.find((step) => step.name === name) ?? (retired ? [] : blankStep(name)),
  )
  return { ...saga, steps: [...planned, ...heard.filter(({ name }) => !rules.byName.has(name))] }
}

/** Adds what the input says to the facts, and returns whether there is anything to act on. */
function learn(rules: Rules, saga: SagaState, input: Input, now: number): boolean {
  if (input.kind === 'tick') return saga.steps.some(({ due }) => due !== null && due <= now)
  if (input.kind === 'start') {
    if (saga.start !== null) return false
    Object.assign(saga, { start: input.value, startId: input.id, startedAt: now })
    return true
  }
  // A forwarded reply has the name that its step had when it was read.
  const { name } = ruleOf(rules, input.step)
  const step = saga.steps.find((step) => step.name === name)
  if (!step) {
    // It may be the very reply that one of these is waiting for, under a new name.
    checkDeclared(rules, positionOf(rules, saga)[1] ? saga.steps : saga.steps.filter(isUnanswered))
    return false
  }
  if (input.kind === 'success') {
    if (step.reply !== null) return false
    step.reply = input.value
  } else if (input.kind === 'failure') {
    if (step.failed) return false
    step.failed = true
    step.why = input.why === undefined ? 'failed' : `failed: ${input.why}`
  } else {
    if (step.undone) return false
    step.undone = true
  }
  return true
}

/** Sends each command whose turn has come. Returns why the saga must turn back, if it must. */
function goForward(
  rules: Rules,
  steps: StepState[],
  sends: Send[],
  now: number,
  ticking: boolean,
): string | null {
  // A replay fires no timeouts, so there this is the only sign that the saga had turned back.
  const undone = steps.find((step) => step.undone)
  if (undone) return `${undone.name} was compensated`
  for (const step of steps) {
    if (!step.sent) {
      step.sent = true
      step.due = now + ruleOf(rules, step.name).timeoutMs
      sends.push({ kind: 'command', step: step.name, again: false })
    }
    if (step.failed) return `${step.name} ${step.why}`
    if (step.reply === null) {
      if (!ticking) return null
      step.timedOut = true
      step.why = 'timed out'
      return `${step.name} ${step.why}`
    }
    step.due = null
  }
  return null
}

/** A compensation starts once no later step is left to undo, and from then on is retried on its own. */
function goBack(rules: Rules, steps: StepState[], sends: Send[], now: number, ticking: boolean): void {
  let behindAnother = false
  for (const step of steps.toReversed()) {
    const owed = isOwed(rules, step)
    if (!owed || step.attempts === 0) step.due = null
    if (!owed) continue
    if (step.due === null ? !behindAnother : ticking && step.due <= now) {
      const { timeoutMs } = ruleOf(rules, step.name).compensation!
      sends.push({ kind: 'compensation', step: step.name, again: step.attempts > 0 })
      step.due = now + Math.min(timeoutMs * 2 ** step.attempts++, Math.max(timeoutMs, LONGEST_WAIT_MS))
    }
    behindAnother = true
  }
}

function checkDeclared(rules: Rules, steps: readonly StepState[]): void {
  for (const step of steps) {
    if (ruleOf(rules, step.name).compensation || !isOwed(rules, step)) continue
    throw new Fatal(
      `A saga of '${rules.name}' is compensating '${step.name}', which has lost its compensation. Put it back.`,
    )
  }
}

/** To go on without a step could skip a charge or lose a refund, so the job stops with the input unread. */
function ruleOf(rules: Rules, name: string): StepRule {
  const rule = rules.byName.get(name)
  if (rule) return rule
  throw new Fatal(
    `A saga of '${rules.name}' needs the step '${name}', which is no longer declared. If you renamed it, add ` +
      `formerly: '${name}' to the step. If you removed it, put it back with retired: true.`,
  )
}
