import { messageOf } from '../base/errors.js'
import { badOption, checkOptions, flag, wholeNumber } from '../base/options.js'
import { randomCase, redrawn, simpler, undisturbed, type Disturbances } from './cases.js'
import { differences, outcomeOf, type Outcome } from './outcome.js'
import type { Rig } from './rig.js'
import { shakeError, type Finding } from './shake-report.js'
import type { Case, Move, Step } from './steps.js'

/** Shrinking stops after this many tries, with the smallest case so far. */
const MOST_TRIES = 400

export interface ShakeOptions {
  /** Default: 50. */
  readonly runs?: number
  /** Default: 1. */
  readonly seed?: number
  /** Reorders the sends between two other steps. `'acrossTopics'` keeps each key's order in a topic. Default: true. */
  readonly shuffle?: boolean | 'acrossTopics'
  /** Sends some records twice. Default: true. */
  readonly repeats?: boolean
  /** Kills the job, also in the middle of work. Default: true. */
  readonly restarts?: boolean
}

/** Reruns the `script` that `rig` has been through, and throws if any rerun ends differently. */
export async function shake(rig: Rig, script: readonly Move[], options: ShakeOptions): Promise<void> {
  const { runs, seed, ...allowed } = withDefaults(options)
  const run = (which: Case): Promise<Outcome> => rerun(rig, which)
  const compare = async (disturbed: Case, expected?: Outcome): Promise<Finding | undefined> => {
    const plain = undisturbed(disturbed, script)
    const found = differences(expected ?? (await run(plain)), await run(disturbed))
    return found.length > 0 ? { disturbed, plain, differences: found } : undefined
  }

  const asTested = { moves: script, racing: true }
  const plain = undisturbed(asTested, script)
  const expected = await run(plain)
  // What a module remembers from the test itself may make every rerun alike, and all of them wrong.
  const drift = differences(expected, outcomeOf(rig))
  let finding: Finding | undefined
  if (drift.length > 0) finding = (await compare(asTested)) ?? { disturbed: plain, plain, differences: drift }
  for (let at = 0; at < runs && !finding; at++) {
    finding = await compare(randomCase(script, allowed, `${seed}/${at}`), expected)
  }
  function* candidates(from: Case): Generator<Case> {
    yield* simpler(from, script)
    yield* redrawn(from, script, allowed)
  }
  if (!finding) return
  finding = await shrink(finding, candidates, compare)
  const withLoneCommits = await compare({ ...finding.disturbed, stride: 1 })
  throw shakeError(finding, seed, withLoneCommits === undefined)
}

async function shrink(
  finding: Finding,
  candidatesFor: (from: Case) => Iterator<Case, void>,
  compare: (disturbed: Case) => Promise<Finding | undefined>,
): Promise<Finding> {
  let candidates = candidatesFor(finding.disturbed)
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const next = candidates.next()
    if (next.done) break
    const smaller = await compare(next.value)
    if (!smaller) continue
    finding = smaller
    candidates = candidatesFor(finding.disturbed)
  }
  return finding
}

async function rerun(original: Rig, { moves, stride, layout, racing }: Case): Promise<Outcome> {
  const rig = await original.afresh(layout)
  const { simulation } = rig
  const laneOf = (step: Step): string =>
    step.kind === 'send' ? `${step.topic}:${rig.partitionOf(step)}` : ''
  try {
    simulation.stride = () => stride
    for (const [at, { step, after }] of moves.entries()) {
      await rig.apply(step)
      const next = moves[at + 1]?.step
      if (after === 'wait' && next?.kind === 'send' && (racing || laneOf(step) === laneOf(next))) continue
      if (after === 'restart') await simulation.settle()
      if (typeof after === 'number') {
        simulation.stride = () => 1
        for (let done = 0; done <= after; done++) simulation.step(done < after)
        simulation.stride = () => stride
      }
      if (after !== undefined && after !== 'wait') simulation.restart()
      await simulation.settle()
    }
    return outcomeOf(rig)
  } catch (error) {
    return new Map([['the job stops', messageOf(error)]])
  } finally {
    simulation.stop()
  }
}

function withDefaults(options: ShakeOptions): Disturbances & { runs: number; seed: number } {
  checkOptions('shake()', options, ['runs', 'seed', 'shuffle', 'repeats', 'restarts'])
  const { runs = 50, seed = 1, shuffle = true, repeats = true, restarts = true } = options
  if (typeof shuffle !== 'boolean' && shuffle !== 'acrossTopics') {
    throw badOption('shuffle of shake()', "true, false or 'acrossTopics'", shuffle)
  }
  return {
    runs: wholeNumber('runs of shake()', runs),
    seed: wholeNumber('seed of shake()', seed, 0),
    shuffle,
    repeats: flag('repeats of shake()', repeats),
    restarts: flag('restarts of shake()', restarts),
  }
}
