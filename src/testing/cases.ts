import { createHash } from 'node:crypto'
import type { Case, Layout, Move, Step } from './steps.js'

export interface Disturbances {
  readonly shuffle: boolean | 'acrossTopics'
  readonly repeats: boolean
  readonly restarts: boolean
}

const FRESH_CASES = 16

/** Returns a whole number below `count`. */
type Choose = (count: number) => number

/** The same case for the same steps and seed. Each allowed disturbance is in about half of all cases. */
export function randomCase(script: readonly Move[], allowed: Disturbances, seed: string): Case {
  let drawn = 0
  const choose: Choose = (count) =>
    createHash('sha1').update(`${seed}/${drawn++}`).digest().readUInt32BE() % count
  const sometimes = (): boolean => choose(2) === 0
  const [shuffle, repeats, restarts, waits] = [
    sometimes() && allowed.shuffle,
    sometimes() && allowed.repeats,
    sometimes() && allowed.restarts,
    sometimes(),
  ]

  const steps = stretches(script).flatMap((stretch) => {
    if (stretch[0]!.kind !== 'send') return stretch
    const sends = repeats ? stretch.flatMap((step) => (choose(3) === 0 ? [step, step] : [step])) : stretch
    if (!shuffle) return sends
    return shuffle === true ? shuffled(sends, choose) : inKeyOrder(shuffled(sends, choose), sends)
  })
  const after = (): Move['after'] => {
    if (restarts && choose(3) === 0) return sometimes() ? 'restart' : choose(4)
    return waits && choose(4) > 0 ? 'wait' : undefined
  }
  return {
    moves: steps.map((step) => ({ step, after: after() })),
    stride: sometimes() ? 1 + choose(3) : undefined,
    layout: sometimes() ? randomLayout(script, choose) : undefined,
    racing: shuffle !== false,
  }
}

/** The case's steps as the test gave them: once each, in order, one at a time. */
export function undisturbed({ moves }: Case, script: readonly Move[]): Case {
  const steps = new Set(moves.map(({ step }) => step))
  return { moves: script.filter(({ step }) => steps.has(step)).map(({ step }) => ({ step })) }
}

/** Cases with fewer steps or fewer disturbances, the boldest first. */
export function* simpler(from: Case, script: readonly Move[]): Generator<Case> {
  const { moves, stride, layout } = from
  const places = new Map(script.map(({ step }, at) => [step, at]))
  const byPlace = (a: Move, b: Move): number => places.get(a.step)! - places.get(b.step)!
  const swappable = moves.flatMap((move, at) => (at > 0 && byPlace(moves[at - 1]!, move) > 0 ? [at] : []))
  const changed = (moves: readonly Move[]): Case => ({ ...from, moves })

  if (layout) yield { ...from, layout: undefined }
  if (from.racing) yield { ...from, racing: false }
  if (stride) yield { ...from, stride: undefined }
  if (moves.some(({ after }) => after !== undefined)) yield changed(moves.map(({ step }) => ({ step })))
  if (swappable.length > 0) yield changed(moves.toSorted(byPlace))
  for (const lane of new Set(moves.map(({ step }) => keyOf(step)))) {
    const kept = moves.filter(({ step }) => step.kind !== 'send' || keyOf(step) === lane)
    if (kept.length < moves.length) yield changed(kept)
  }
  for (let size = moves.length >> 1; size > 0; size >>= 1) {
    for (let at = moves.length - size; at > -size; at -= size) {
      yield changed(moves.filter((_, other) => other < at || other >= at + size))
    }
  }
  for (const [at, { step, after }] of moves.entries()) {
    if (after !== undefined) yield changed(moves.with(at, { step }))
    if (typeof after === 'number') yield changed(moves.with(at, { step, after: 'restart' }))
  }
  for (const at of swappable) yield changed(moves.toSpliced(at - 1, 2, moves[at]!, moves[at - 1]!))
}

/** New cases on the same steps with none repeated or out of order, and then on one step fewer. */
export function* redrawn(from: Case, script: readonly Move[], allowed: Disturbances): Generator<Case> {
  const { moves } = undisturbed(from, script)
  function* several(steps: readonly Move[], allowed: Disturbances): Generator<Case> {
    for (let at = 0; at < FRESH_CASES; at++) yield randomCase(steps, allowed, String(at))
  }
  if (from.racing || from.moves.some(({ step }, at) => step !== moves[at]?.step)) {
    yield* several(moves, { ...allowed, shuffle: false, repeats: false })
  }
  if (moves.length > 1) for (const at of moves.keys()) yield* several(moves.toSpliced(at, 1), allowed)
}

/** Each run of sends, and each other step by itself. */
function stretches(script: readonly Move[]): Step[][] {
  const all: Step[][] = []
  for (const { step } of script) {
    if (step.kind === 'send' && all.at(-1)?.[0]!.kind === 'send') all.at(-1)!.push(step)
    else all.push([step])
  }
  return all
}

function shuffled(steps: readonly Step[], choose: Choose): Step[] {
  const left = [...steps]
  return steps.map(() => left.splice(choose(left.length), 1)[0]!)
}

/** Keeps the places that each key of each topic has in `mixed`, and fills them in the order of `original`. */
function inKeyOrder(mixed: readonly Step[], original: readonly Step[]): Step[] {
  const laneOf = (step: Step): string => `${step.kind === 'send' && step.topic}:${keyOf(step)}`
  const lanes = new Map(original.map((step): [string, Step[]] => [laneOf(step), []]))
  for (const step of original) lanes.get(laneOf(step))!.push(step)
  return mixed.map((step) => lanes.get(laneOf(step))!.shift()!)
}

function keyOf(step: Step): string | undefined {
  return step.kind === 'send' ? step.record.key?.toString('latin1') : undefined
}

function randomLayout(script: readonly Move[], choose: Choose): Layout {
  const topics = new Set(script.flatMap(({ step }) => (step.kind === 'send' ? [step.topic] : [])))
  return {
    partitions: 1 + choose(5),
    inputPartitions: Object.fromEntries([...topics].map((topic) => [topic, 1 + choose(5)])),
  }
}
