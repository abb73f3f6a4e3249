import { warnRarely } from '../../base/log.js'
import type { TopicPartition } from '../../ports/engine.js'
import { nameOf } from './error-codes.js'

/** Brokers have aborted a dead runner's transaction by then. */
const HANGING_AFTER_MS = 30_000

/** Warns of a transaction that has kept one reader waiting for long. */
export class HangingWatch {
  private since = 0
  private firstOffset: number | undefined

  /** `firstOffset` is where the transaction begins, which tells it from the next. */
  readWaits(at: TopicPartition, firstOffset: number): void {
    if (firstOffset !== this.firstOffset) [this.firstOffset, this.since] = [firstOffset, performance.now()]
    warnIfHanging(this.since, `Reading ${nameOf(at)} waits for a transaction at offset ${firstOffset}`)
  }
}

/** `since` is when the wait began, by `performance.now`. */
export function warnIfHanging(since: number, wait: string): void {
  if (performance.now() - since < HANGING_AFTER_MS) return
  warnRarely(
    `${wait}, which has been open for over ${HANGING_AFTER_MS / 1000} s. Its producer has to end it, or it has to ` +
      'time out. If it hangs in the broker, find and abort it with kafka-transactions.sh find-hanging.',
  )
}
