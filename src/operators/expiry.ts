import { messageOf } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { Rows, Step, Store, Timers, Unit } from './step.js'

/** A sweep reads the whole store, so there are only this many in one lifetime, and at most one a second. */
const SWEEPS_IN_A_LIFETIME = 8
const LEAST_GAP_MS = 1000

/**
 * A store whose entries are removed once they have not been written for `lifetimeMs`. Like a deadline, that
 * waits for the job to catch up, so lag never shortens a lifetime. `remove` may decline to delete one.
 */
export function expiring<Value>(
  step: Step<unknown>,
  store: Rows<Value>,
  lifetimeMs: number | undefined,
  remove = (key: string): void => store.delete(key),
): Rows<Value> {
  if (lifetimeMs === undefined) return store
  const sweeper = new Sweeper(step, store, lifetimeMs, remove)
  return {
    get: (key) => store.get(key),
    writtenAt: (key) => store.writtenAt(key),
    delete: (key, version) => store.delete(key, version),
    scan: (visit) => store.scan(visit),
    put(key, value, version) {
      store.put(key, value, version)
      sweeper.written()
    },
  }
}

class Sweeper {
  private readonly timers: Timers
  private armed = false

  constructor(
    private readonly step: Step<unknown>,
    private readonly store: Store<unknown>,
    private readonly lifetimeMs: number,
    private readonly remove: (key: string) => void,
  ) {
    this.timers = step.timers(() => ({ key: '', run: () => this.sweep() }))
    step.onRestored(() => {
      let oldest = Infinity
      store.scan((_, writtenAt) => (oldest = Math.min(oldest, writtenAt)))
      this.arm(oldest + lifetimeMs)
    })
  }

  written(): void {
    if (!this.armed) this.arm(this.step.now + this.lifetimeMs)
  }

  private arm(due: number): void {
    const { armed } = this
    this.armed = due < Infinity
    if (this.armed) this.timers.set('', due)
    this.step.onUndo(() => (this.armed = armed))
  }

  private sweep(): void {
    const { step, lifetimeMs } = this
    const expired: string[] = []
    let oldest = Infinity
    this.store.scan((key, writtenAt) => {
      if (writtenAt + lifetimeMs <= step.horizon) expired.push(key)
      else oldest = Math.min(oldest, writtenAt)
    })
    // Those that `remove` declines are looked at again a lifetime from now.
    if (expired.length > 0) oldest = Math.min(oldest, step.now)
    const gap = Math.max(lifetimeMs / SWEEPS_IN_A_LIFETIME, LEAST_GAP_MS)
    this.arm(Math.max(oldest + lifetimeMs, step.now + gap))
    if (expired.length > 0) step.schedule(this.removal(expired, 0))
  }

  /** Each unit schedules the next, so that a large sweep holds only its keys in memory. */
  private removal(keys: readonly string[], at: number): Unit {
    const { step } = this
    const key = keys[at]!
    let last = at + 1 === keys.length
    return {
      key: '',
      run: () => {
        if (!last) step.schedule(this.removal(keys, at + 1))
        last = true
        step.setAside()
        if ((this.store.writtenAt(key) ?? Infinity) + this.lifetimeMs <= step.horizon) this.remove(key)
      },
      giveUp: (error) =>
        warnRarely(`${step.name} could not expire ${JSON.stringify(key)}: ${messageOf(error)}`, step.name),
    }
  }
}
