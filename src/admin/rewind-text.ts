import { formatTime } from '../base/time.js'
import { RETRY_STORE } from '../runtime/retries.js'
import type { RewindPlan, RewindRequest } from './rewind.js'

/** What a store holds, by the last part of its name. For an operator's main store that is its default name. */
const CONTENTS = new Map(
  Object.entries({
    'passed versions': ['order', 'latest', 'epochs'],
    'remembered ids': ['dedupe', 'by'],
    'parked messages': ['parked'],
    'waiting messages': ['queue'],
    'batches of waiting calls': ['calls'],
    'look-ups under way': ['waiters', 'answers'],
    'rows to join': ['join'],
    'earlier rows': ['superseded', 'deleted'],
    'event time': ['watermark'],
    timers: ['timers'],
  }).flatMap(([contents, parts]) => parts.map((part) => [part, contents] as const)),
)

const count = (number: number): string => number.toLocaleString('en')

/** A rewind's plan, in lines for a person. */
export function describePlan(
  job: string,
  { to, target }: RewindRequest,
  { time, inputs, changes }: RewindPlan,
  senders: readonly string[],
  resend: boolean | undefined,
): string[] {
  const asked = typeof target === 'object' && 'time' in target ? formatTime(target.time) : `"${to}"`
  const reached = time === null ? 'its start, with no state' : formatTime(time)
  const plain = target === 'start' || asked === reached
  const state = Object.entries(changes).map(
    ([name, { table, restored, deleted }]) =>
      `  ${table ? `rows of ${name}` : nameOfStore(name)}: ${count(restored)} put back, ${count(deleted)} deleted`,
  )
  const sending =
    resend === undefined
      ? 'Sent again with --resend, and not with --no-resend'
      : resend
        ? 'Sent again'
        : 'Not sent again'
  return [
    `${job} goes to ${reached}.${plain ? '' : ` You asked for ${asked}.`}`,
    'Inputs:',
    ...[...new Set(inputs.map(({ topic }) => topic))].flatMap((topic) => describeInput(topic, inputs)),
    state.length > 0 ? 'State:' : 'State: no change',
    ...state.sort(),
    ...(senders.length > 0 ? [`${sending}, for the records that are reread:`] : []),
    ...senders.map((sender) => `  ${sender}`),
  ]
}

function describeInput(topic: string, inputs: RewindPlan['inputs']): string[] {
  const moves = inputs.filter((input) => input.topic === topic).sort((a, b) => a.partition - b.partition)
  // Offsets also count transaction markers, and records that compaction has removed.
  const reread = moves.reduce((sum, { from, to }) => sum + Math.max(from - to, 0), 0)
  return [
    `  ${topic}: ${reread > 0 ? `up to ${count(reread)} records are` : 'nothing is'} reread`,
    ...moves.map(
      ({ partition, from, to }) =>
        `    partition ${partition}: ${from === to ? `stays at offset ${to}` : `from offset ${from} to ${to}`}`,
    ),
  ]
}

function nameOfStore(store: string): string {
  if (store === RETRY_STORE) return 'messages waiting for a retry'
  const [operator = '', part = operator] = store.split('/')
  return `${CONTENTS.get(part) ?? 'state'} of "${operator}"`
}
