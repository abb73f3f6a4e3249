import { log } from '../../base/log.js'

/** A leader change is over sooner than this, and is not worth a line. */
const QUIET_MS = 3000

/** Logs one warning for a long outage, however many parts suffer from it, and one line when it is over. */
export class OutageLog {
  private readonly since = new Map<object, number>()
  private warned = false

  constructor(private readonly activity: string) {}

  failed(part: object, error: Error): void {
    const since = this.since.get(part) ?? performance.now()
    this.since.set(part, since)
    if (this.warned || performance.now() - since < QUIET_MS) return
    this.warned = true
    log.warn(`${this.activity} is held up, and Weir keeps trying. ${error.message}`)
  }

  worked(part: object): void {
    if (this.since.delete(part) && this.since.size === 0 && this.warned) {
      this.warned = false
      log.info(`${this.activity} works again.`)
    }
  }

  /** The part has ended, and says nothing more about the outage. */
  forget(part: object): void {
    this.since.delete(part)
    if (this.since.size === 0) this.warned = false
  }
}
