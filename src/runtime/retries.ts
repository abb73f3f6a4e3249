import { backoffMs } from '../base/calls.js'
import { BadRecord } from '../base/errors.js'
import { keysOf } from '../operators/slots.js'
import type { Store, Timers, Unit } from '../operators/step.js'
import type { Deliveries, Delivery } from './deliveries.js'
import { PARCEL, type Parcel } from './parcel.js'
import type { Workspace } from './workspace.js'

export const RETRY_STORE = '@retry'
/** Retries that are due at nearly the same time are taken together. */
const TICK_MS = 25

class Retry implements Unit {
  readonly key: string
  failures = 0

  constructor(
    private readonly unit: Unit,
    /** When the next try is due. */
    public due: number,
  ) {
    this.key = unit.key
  }

  run(): void {
    this.unit.run()
  }

  giveUp(error: unknown): void {
    giveUp(this.unit, error)
  }
}

/**
 * Units that have failed and wait to be tried again, each with the later units of its key behind it. Their
 * messages are state meanwhile, so commits and other keys go on.
 */
export class Retries {
  private readonly blocked = new Map<string, Retry[]>()
  private readonly store: Store<Parcel>
  private readonly wakeUps: Timers
  private readonly waiting: Set<number>
  private serial = 0

  constructor(
    private readonly workspace: Workspace,
    private readonly deliveries: Deliveries,
  ) {
    this.waiting = workspace.retrying
    this.store = workspace.store(RETRY_STORE, PARCEL)
    this.wakeUps = workspace.delays.group(
      (key) => ({ key: '', run: () => this.unblock(key) }),
      () => true,
    )
  }

  restored(): void {
    const serials = keysOf(this.store).map(Number)
    for (const serial of serials.sort((a, b) => a - b)) {
      this.workspace.scheduled.push(this.stored(serial, this.store.get(String(serial))!.key))
      this.waiting.add(serial)
      this.serial = serial + 1
    }
  }

  /** The lowest serial of the messages that wait, and the next one to be given. */
  span(): [number, number] {
    let oldest = this.serial
    for (const serial of this.waiting) oldest = Math.min(oldest, serial)
    return [oldest, this.serial]
  }

  /** Puts the unit in line if its key is waiting for a retry. */
  holdsBack(unit: Unit): boolean {
    const line = this.blocked.size > 0 && unit.key !== '' ? this.blocked.get(unit.key) : undefined
    if (!line) return false
    line.push(this.asRetry(unit))
    this.workspace.onUndo(() => line.pop())
    this.workspace.setAside++
    return true
  }

  /** Deals with a failure that has been undone. Returns the unit if it should be tried again at once. */
  failed(unit: Unit, error: unknown): Unit | undefined {
    const { attempts, delayMs } = this.workspace.context.job.retry
    const failures = (unit instanceof Retry ? unit.failures : 0) + 1
    if (failures === 1) this.workspace.context.limits.failed(unit.key, error)
    if (failures >= attempts || error instanceof BadRecord) return void giveUp(unit, error)

    const retry = this.asRetry(unit)
    retry.failures = failures
    // Time spent in line counts, or a busy key that always fails would fall ever further behind.
    retry.due += backoffMs(delayMs, failures)
    if (retry.due <= this.workspace.now) return retry
    this.blocked.set(unit.key, [...(this.blocked.get(unit.key) ?? []), retry])
    this.wakeUps.set(unit.key, Math.ceil(retry.due / TICK_MS) * TICK_MS)
    return undefined
  }

  private unblock(key: string): void {
    const line = this.blocked.get(key) ?? []
    this.blocked.delete(key)
    for (const retry of line) this.workspace.scheduled.push(retry)
    this.workspace.setAside++
  }

  private asRetry(unit: Unit): Retry {
    if (unit instanceof Retry) return unit
    if (!('parcel' in unit)) return new Retry(unit, this.workspace.now)
    const serial = this.serial++
    this.store.put(String(serial), (unit as Delivery).parcel())
    this.waiting.add(serial)
    this.workspace.onUndo(() => this.waiting.delete(serial))
    return new Retry(this.stored(serial, unit.key), this.workspace.now)
  }

  private stored(serial: number, key: string): Unit {
    const take = (): Delivery | undefined => {
      const parcel = this.store.get(String(serial))
      this.store.delete(String(serial))
      if (this.waiting.delete(serial)) this.workspace.onUndo(() => this.waiting.add(serial))
      return parcel && this.deliveries.ofParcel(parcel)
    }
    return { key, run: () => take()?.run(), giveUp: (error) => take()?.giveUp?.(error) }
  }
}

function giveUp(unit: Unit, error: unknown): void {
  if (!unit.giveUp) throw error
  unit.giveUp(error)
}
