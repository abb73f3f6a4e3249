import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { advance } from '../../src/connectors/saga/machine.js'
import { dueOf, rowOf } from '../../src/connectors/saga/progress.js'

const value = Buffer.from('value')
const START = { kind: 'start', value, id: '' }

function rulesOf(undoable, keepMs?) {
  const steps = undoable.map((has, at) => ({
    name: String(at),
    retired: false,
    timeoutMs: 100,
    compensation: has ? { timeoutMs: 50 } : undefined,
  }))
  return { name: 'test', steps, byName: new Map(steps.map((step) => [step.name, step])), keepMs }
}

/** One saga with a clock. `log` has its inputs and what it sent, in order. */
function world(rules) {
  const w = {
    saga: undefined,
    now: 1,
    log: [],
    give(input) {
      const before = JSON.stringify(w.saga)
      const transition = advance(rules, w.saga, input, w.now)
      if (JSON.stringify(w.saga) !== before) throw new Error('advance() changed its argument')
      w.log.push(input, ...(transition?.sends ?? []))
      if (transition) w.saga = transition.saga ?? undefined
      return transition
    },
    wait(ms) {
      const end = w.now + ms
      for (let due; w.saga && (due = dueOf(rules, w.saga)) <= end;) {
        w.now = due
        if (!w.give({ kind: 'tick' })) throw new Error('a tick that was due did nothing')
      }
      w.now = end
    },
    all: (kind, step, log = w.log) => log.filter((entry) => entry.kind === kind && entry.step === step),
    has: (kind, step, log = w.log) => w.all(kind, step, log).length > 0,
  }
  return w
}

/** Confirms every compensation that is sent, but only after a retry, and then checks the whole history. */
function finishAndCheck(rules, w) {
  const names = rules.steps.map(({ name }) => name)
  const undoable = names.filter((name) => rules.byName.get(name).compensation)
  for (let round = 0; dueOf(rules, w.saga) !== undefined; round++) {
    expect(round).toBeLessThan(20)
    w.wait(dueOf(rules, w.saga) - w.now)
    for (const step of names) if (w.all('compensation', step).length > 1) w.give({ kind: 'undone', step })
  }

  const { status } = rowOf(rules, w.saga)
  const commands = w.log.filter(({ kind }) => kind === 'command').map(({ step }) => step)
  expect(commands).toEqual(names.slice(0, commands.length))
  const clean = names.every(
    (step) => w.has('success', step) && !w.has('failure', step) && !w.has('undone', step),
  )
  const timedOut = w.has('tick', undefined)
  expect(status === 'completed').toBe(clean && !timedOut)
  if (status === 'completed') {
    expect(commands).toEqual(names)
    expect(names.filter((step) => w.has('compensation', step))).toEqual([])
  } else {
    expect(undoable.filter((step) => w.has('success', step) && !w.has('undone', step))).toEqual([])
    const stranded = !undoable.includes(names.at(-1)) && w.has('success', names.at(-1))
    expect(status).toBe(stranded ? 'needs_attention' : 'compensated')
  }

  w.log.forEach(({ kind, step, again }, at) => {
    const past = w.log.slice(0, at)
    const had = (what, name) => w.has(what, name, past)
    if (kind === 'command') {
      expect(had('start', undefined)).toBe(true)
      expect(
        names.slice(0, Number(step)).every((name) => had('success', name) && !had('failure', name)),
      ).toBe(true)
      expect(names.some((name) => had('compensation', name) || had('undone', name))).toBe(false)
    } else if (kind === 'compensation') {
      expect([had('success', step), had('undone', step), had('compensation', step)]).toEqual([
        true,
        false,
        again,
      ])
      const later = undoable.filter((name) => name > step && had('success', name) && !had('undone', name))
      if (!again) expect(later).toEqual([])
    }
  })
  return status
}

const repliesTo = (rules) =>
  rules.steps.flatMap(({ name: step, compensation }) => [
    { kind: 'success', step, value },
    { kind: 'failure', step, why: undefined },
    ...(compensation ? [{ kind: 'undone', step }] : []),
  ])

function play(rules, moves) {
  const w = world(rules)
  for (const move of moves) {
    if (typeof move === 'number') w.wait(move)
    else w.give(move)
  }
  w.give(START)
  return w
}

test('any order, repeat and delay of replies ends completed, or compensated in reverse', async () => {
  const cases = fc.array(fc.boolean(), { minLength: 1, maxLength: 4 }).chain((undoable) => {
    const replies = repliesTo(rulesOf(undoable))
    const move = fc.oneof(
      { weight: 8, arbitrary: fc.constantFrom(START, ...replies.filter(({ kind }) => kind === 'success')) },
      { weight: 1, arbitrary: fc.constantFrom(...replies) },
      { weight: 2, arbitrary: fc.constantFrom(1, 49, 50, 99, 100, 400) },
    )
    return fc.tuple(fc.constant(undoable), fc.array(move, { maxLength: 24, size: 'max' }))
  })
  const endings = new Set()
  await fc.assert(
    fc.property(cases, ([undoable, moves]) => {
      const rules = rulesOf(undoable)
      const w = play(rules, moves)
      endings.add(finishAndCheck(rules, w))
      for (const input of w.log.filter(({ again }) => again === undefined))
        expect(w.give(input)).toBeUndefined()
    }),
    { seed: 1, numRuns: 600 },
  )
  expect([...endings].sort()).toEqual(['compensated', 'completed', 'needs_attention'])
})

test('so does every order of up to five of the inputs of two steps', () => {
  const rules = rulesOf([true, false])
  function explore(moves, left) {
    finishAndCheck(rules, play(rules, moves))
    if (moves.length === 5) return
    for (const move of left)
      explore(
        [...moves, move],
        left.filter((other) => other !== move),
      )
  }
  explore([], [START, 100, ...repliesTo(rules)])
})

test('the waits between tries double, up to ten minutes, and never end', () => {
  const rules = rulesOf([true, true])
  const w = play(rules, [START, { kind: 'success', step: '0', value }, 100])
  const waits = Array.from({ length: 1200 }, () => {
    const ms = dueOf(rules, w.saga) - w.now
    w.wait(ms)
    return ms
  })
  expect(waits.slice(0, 3)).toEqual([50, 100, 200])
  expect(new Set(waits.slice(14))).toEqual(new Set([600_000]))
})

test('state in a later format stops the job', () => {
  const rules = rulesOf([true])
  const { saga } = play(rules, [])
  expect(() => advance(rules, { ...saga, format: 2 }, START, 1)).toThrow(/format 2.*Upgrade/)
})
