import { Inputs, type Input, type Reading } from './inputs.js'

/** A timer fires a little late. This much of the lost time is made up, and a task's turn is about as long. */
const SLACK_MS = 20

/** A thread's part of a job's `limits.rate`. Its tasks book turns, so a busy one cannot starve another. */
export class Throttle {
  /** Records in a turn. */
  readonly turn: number
  private freeAt = -Infinity

  constructor(
    private readonly rate: number,
    tasks: number,
  ) {
    this.turn = Math.ceil((rate * SLACK_MS) / 1000 / tasks)
  }

  /** Returns when the turn begins. */
  book(now: number): number {
    const startsAt = Math.max(this.freeAt, now - SLACK_MS)
    this.freeAt = startsAt + (this.turn * 1000) / this.rate
    return startsAt
  }
}

/** A class of its own, so that a job with no rate pays nothing. Forwarded messages were counted when first read. */
export class ThrottledInputs extends Inputs {
  private left = 0
  private startsAt = 0

  constructor(
    reading: Reading,
    private readonly throttle: Throttle,
  ) {
    super(reading)
  }

  override next(now: number, paused?: (input: Input) => boolean): Input | undefined {
    const input = super.next(now, paused)
    if (!input || input === this.shuffle) return input
    if (this.left === 0) [this.left, this.startsAt] = [this.throttle.turn, this.throttle.book(now)]
    if (now < this.startsAt) return void (this.retryAt = Math.ceil(this.startsAt))
    this.left--
    return input
  }
}
