import type { Engine } from '../../ports/engine.js'
import { eachRecord } from '../../ports/read-range.js'
import type { Range } from '../../ports/scan.js'
import type { RecordCursor } from '../../records/record-cursor.js'

/** The engine, for one poll. The signal ends reads, which would otherwise wait out any outage. */
export interface Poll {
  readonly engine: Engine
  readonly signal: AbortSignal
  readonly now: number
}

export interface Glanced {
  /** Where reading would go on. */
  readonly next: number
  /** The range's end, or the start of a transaction that is open before it. */
  readonly readable: number
}

/** Shows `visit` a range's committed records, for as many slices as `more` allows. Never waits for a transaction. */
export function glance(
  { engine, signal }: Poll,
  range: Range,
  visit: (at: RecordCursor) => void,
  more: (slicesRead: number) => boolean = () => true,
): Promise<Glanced> {
  const { end } = range
  let [next, slices] = [range.offset, 0]
  if (next >= end) return Promise.resolve({ next: end, readable: end })
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    const stop = (): void => {
      following.stop()
      signal.removeEventListener('abort', abort)
    }
    const fail = (error: Error): void => (stop(), reject(error))
    const abort = (): void => fail(signal.reason as Error)
    const following = engine.follow(range, {
      slice(slice) {
        try {
          eachRecord(slice, next, end, visit)
        } catch (error) {
          return fail(error as Error)
        }
        next = Math.min(slice.nextOffset, end)
        const readable = Math.max(Math.min(slice.readableEnd, end), next)
        if (next < readable && more(++slices)) return
        stop()
        resolve({ next, readable })
      },
      error: fail,
    })
    signal.addEventListener('abort', abort)
  })
}

/** A number of records, which is an estimate where there were too many to read. */
export interface Count {
  readonly count: number
  readonly exact: boolean
}

/** Takes the offsets that are `left` to hold records as densely as those that were `read`. */
export function extrapolate(found: number, read: number, left: number): Count {
  return { count: found + Math.ceil(left * (found > 0 ? found / read : 1)), exact: left === 0 }
}

export function total(counts: readonly Count[]): Count {
  return { count: sum(counts.map(({ count }) => count)), exact: counts.every(({ exact }) => exact) }
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((a, b) => a + b, 0)
}

export function least(numbers: readonly (number | null | undefined)[]): number | null {
  const known = numbers.filter((number) => typeof number === 'number')
  return known.length > 0 ? known.reduce((a, b) => Math.min(a, b)) : null
}
