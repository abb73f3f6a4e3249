import type { Message } from '../declarations/message.js'
import { explainParked } from './explain-parked.js'
import { Parking } from './parking.js'
import type { Step, Turnstile } from './step.js'

export interface GateSettings {
  readonly deadline: string
  readonly deadlineMs: number
  readonly firstVersion: number
  readonly expireAfterMs: number | undefined
}

/** Lets each key's messages through one version after another, and parks those that come early. */
export class VersionGate<M extends Message> {
  readonly parking: Parking<M>
  private readonly turnstile: Turnstile<M>

  constructor(
    private readonly step: Step<M>,
    private readonly settings: GateSettings,
    overdue: (key: string, versions: number[]) => void,
  ) {
    this.turnstile = step.turnstile(settings.expireAfterMs)
    this.parking = new Parking(step, settings.deadlineMs, overdue)
    this.turnstile.keepIf((key) => this.parking.slotsOf(key) !== undefined)
    step.explains((key) =>
      explainParked(this.parking.stored(key), this.expected(key), settings.deadlineMs, step.now),
    )
    // A commit can fall between a message and the release of the one that waited for it.
    step.onRestored(() => {
      for (const key of this.parking.waitingKeys()) this.releaseIfParked(key, this.expected(key))
    })
  }

  expected(key: string): number {
    return (this.turnstile.last(key) ?? this.settings.firstVersion - 1) + 1
  }

  admit(message: M): void {
    const { step, parking } = this
    const { key, version } = message
    if (version === undefined || !Number.isSafeInteger(version)) {
      return step.deadLetter(step.hold(message), key, noVersion(message))
    }
    const expected = this.expected(key)
    if (version < expected) return step.setAside('dropped')
    const parked = parking.slotsOf(key)
    if (parked?.has(version)) return step.setAside('dropped')
    if (version > expected) return parking.park(key, version, message)
    if (parked) this.releaseIfParked(key, version + 1)
    this.turnstile.pass(key, version, message)
  }

  /** Releases every parked version up to `last`, whatever is missing between them. */
  skipTo(key: string, last: number): void {
    const parked = this.parking.slotsOf(key)?.entries() ?? []
    const versions = parked.map(([version]) => version).filter((version) => version <= last)
    for (const version of versions.sort((a, b) => a - b)) this.release(key, version, true)
  }

  /** Dead-letters parked versions, other than those before the first gap, which are about to be released. */
  abandon(key: string, versions: readonly number[]): void {
    const [gap = Infinity] = this.missingBefore(key, versions.at(-1)!, 1)
    const stuck = versions.filter((version) => version > gap)
    this.parking.abandon(
      key,
      stuck,
      (version) => `version ${version} waited ${this.settings.deadline} for version ${gap}`,
    )
  }

  /** The versions that keep `version` waiting, or the first `most` of them. */
  missingBefore(key: string, version: number, most: number): number[] {
    const parked = this.parking.slotsOf(key)
    const missing: number[] = []
    for (let next = this.expected(key); next < version && missing.length < most; next++) {
      if (!parked?.has(next)) missing.push(next)
    }
    return missing
  }

  private releaseIfParked(key: string, version: number): void {
    if (this.parking.slotsOf(key)?.has(version)) this.release(key, version, false)
  }

  private release(key: string, version: number, overGap: boolean): void {
    const { step, parking } = this
    step.schedule({
      key,
      run: () => {
        if (!overGap && version !== this.expected(key)) return
        const held = parking.take(key, version)
        if (!held) return
        const message = step.open(held)
        this.releaseIfParked(key, version + 1)
        step.count('released')
        this.turnstile.pass(key, version, message)
      },
      giveUp: (error) => parking.deadLetter(key, version, error),
    })
  }
}

export function noVersion({ topic, version }: Message): string {
  return version === undefined
    ? `the record has no version. Name the field that holds it: topic('${topic}', …, { version: 'field' })`
    : `the record's version, ${String(version)}, is not a whole number`
}
