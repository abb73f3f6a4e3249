import { WeirError } from '../base/errors.js'
import { show, type Difference } from './outcome.js'
import type { Case, Move, Step } from './steps.js'

const MOST_DIFFERENCES = 5

const HINTS = {
  repeat:
    'A repeated message counts again. Drop repeats with dedupe() or inVersionOrder(), or pass { repeats: false }.',
  order:
    'The order of messages matters. Put them in order with inVersionOrder() or dropStale(), or pass ' +
    "{ shuffle: 'acrossTopics' } if each topic keeps a key's order.",
  restart: 'A restart loses something. Keep state with foldInto() or perKey(), and not in a variable.',
  commits:
    "It matters which messages share a commit. An index, as in map((message, index) => …), a batch and a custom operator's " +
    'variables start again at each one. Count with foldInto() or perKey().',
  layout:
    'It matters which keys share a partition. A variable in run() belongs to one partition, and offsets move. ' +
    'Keep state with foldInto() or perKey().',
  none:
    "Nothing was disturbed, so something outside the job's state differs between runs: a module's variable, " +
    'Date.now(), a random number, or a stand-in that remembers (give inject as a function). ' +
    'Keep state with foldInto() or perKey().',
}

export interface Finding {
  readonly disturbed: Case
  /** The same steps, undisturbed. */
  readonly plain: Case
  readonly differences: readonly Difference[]
}

/** `sharesCommits` says that the difference goes away if every unit of work is committed by itself. */
export function shakeError(finding: Finding, seed: number, sharesCommits: boolean): WeirError {
  const { disturbed, differences } = finding
  const { moves, stride, layout } = disturbed
  const inputs = Object.entries(layout?.inputPartitions ?? {}).map(
    ([topic, count]) => `, ${topic} on ${count}`,
  )
  const lines = [
    `The job's result is not always the same (seed ${seed}). The smallest case found:`,
    ...(layout ? [`  with ${layout.partitions} partitions${inputs.join('')}`] : []),
    ...(stride ? [`  with a commit after every ${stride} units of work`] : []),
    ...moves.flatMap((move, at) => [
      `  ${at + 1}. ${describe(move.step)}${isRepeat(moves, at) ? ' (a repeat)' : ''}`,
      ...describeAfter(move),
    ]),
    "Expected is what those steps give once each, one at a time, in the test's order:",
    ...differences
      .slice(0, MOST_DIFFERENCES)
      .flatMap(({ place, expected = 'nothing', got = 'nothing' }) => [
        `  ${place}`,
        `    expected: ${expected}`,
        `    got:      ${got}`,
      ]),
    ...(differences.length > MOST_DIFFERENCES ? [`  and ${differences.length - MOST_DIFFERENCES} more`] : []),
    ...causes(finding, sharesCommits).map((cause) => `Hint: ${HINTS[cause]}`),
  ]
  return new WeirError(lines.join('\n'))
}

function causes(
  { disturbed: { moves, stride, layout, racing }, plain }: Finding,
  sharesCommits: boolean,
): (keyof typeof HINTS)[] {
  const firsts = moves.filter((_, at) => !isRepeat(moves, at))
  const present = {
    repeat: firsts.length < moves.length,
    order: racing || firsts.some(({ step }, at) => step !== plain.moves[at]!.step),
    restart: moves.some(({ after }) => after !== undefined && after !== 'wait'),
    commits: stride !== undefined || (!racing && moves.some(({ after }) => after === 'wait')),
    layout: layout !== undefined,
  }
  const found = (Object.keys(present) as (keyof typeof present)[]).filter((cause) => present[cause])
  if (found.length === 0) return ['none']
  // A shuffle or a layout may only have brought the messages into one commit.
  return sharesCommits && !present.restart && !present.repeat ? ['commits'] : found
}

function isRepeat(moves: readonly Move[], at: number): boolean {
  return moves.findIndex(({ step }) => step === moves[at]!.step) < at
}

function describe(step: Step): string {
  if (step.kind === 'advance') return `advance ${step.duration}`
  if (step.kind !== 'send') return step.kind
  return `send to ${step.topic}, key ${show(step.record.key?.toString() ?? null)}: ${show(step.value)}`
}

function describeAfter({ after }: Move): string[] {
  if (after === undefined) return []
  if (after === 'wait') return ['     (the next step comes before the job runs)']
  if (after === 'restart') return ['     (the job restarts)']
  return [`     (the job commits ${after} units of work, and is killed in the next)`]
}
