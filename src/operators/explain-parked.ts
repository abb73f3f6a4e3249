import type { Message } from '../declarations/message.js'
import { dueText, timeText, type Fact, type Slot } from './facts.js'
import type { Held } from './step.js'

const GAPS_SHOWN = 10

type Gap = readonly [first: number, last: number]

/** A key's parked versions, each with the versions from `expected` on that it waits for. */
export function explainParked(
  parked: readonly Slot<Held<Message>>[],
  expected: number,
  deadlineMs: number,
  now: number,
): Fact[] {
  let gaps: readonly Gap[] = []
  let more = false
  return parked.map(({ slot: version, since, value: held }) => {
    if (version > expected) {
      if (gaps.length < GAPS_SHOWN) gaps = [...gaps, [expected, version - 1]]
      else more = true
    }
    expected = Math.max(expected, version + 1)
    const deadline = since + deadlineMs
    const wait =
      gaps.length === 0
        ? 'Nothing before it is missing, so it is next in line.'
        : `It waits for ${gapsText(gaps)}${more ? ' and more' : ''}. Its deadline ${dueText(deadline, now)}.`
    return {
      kind: 'parked',
      text: `Version ${version} has been parked since ${timeText(since)}. ${wait}`,
      details: { version, waitsFor: gaps, since, deadline },
      held,
    }
  })
}

function gapsText(gaps: readonly Gap[]): string {
  const text = gaps.map(([first, last]) => (first === last ? first : `${first} to ${last}`)).join(', ')
  return `${gaps.length === 1 && gaps[0]![0] === gaps[0]![1] ? 'version' : 'versions'} ${text}`
}
