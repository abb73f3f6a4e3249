import { INTEGER } from './formats.js'
import { SERIAL_PART, type Step, type Store } from './step.js'

/** Numbers are reserved in the state this many at a time. */
const RESERVED_AT_ONCE = 1024

/** Numbers an operator's messages in one task. None is given twice, across failures, restarts and rewinds. */
export class Serials {
  next = 0
  private reserved = 0
  private readonly reservation: Store<number>

  constructor(private readonly step: Step<unknown>) {
    this.reservation = step.store(INTEGER, SERIAL_PART)
    step.onRestored(() => (this.next = this.reserved = this.reservation.get('') ?? 0))
  }

  take(): number {
    if (this.next >= this.reserved) this.reserve()
    return this.next++
  }

  private reserve(): void {
    const { reserved } = this
    this.reservation.put('', (this.reserved = this.next + RESERVED_AT_ONCE))
    this.step.onUndo(() => (this.reserved = reserved))
  }
}
