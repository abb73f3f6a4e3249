import { INTEGER } from './formats.js'
import type { Mailbox, Step, Store, Timers } from './step.js'

/**
 * The event time up to which windows are closed, in every task. An event that would move it only does so once
 * the job has handled everything that its inputs held when that event was seen. So lag, in any partition or
 * on the way from one, never makes an event late.
 */
export class Watermark {
  time = -Infinity
  /** The highest time that events call for, and the one that is waiting for the job to catch up. */
  private wanted = -Infinity
  private proposed = -Infinity
  private readonly store: Store<number>
  private readonly timers: Timers
  private readonly announcements: Mailbox<number>

  constructor(private readonly step: Step<unknown>) {
    this.store = step.store(INTEGER, 'watermark')
    this.timers = step.timers(() => ({ key: '', run: () => this.announce() }))
    this.announcements = step.mailbox('watermark', INTEGER, (time) => this.raise('time', time))
    step.onRestored(() => {
      this.time = this.store.get('time') ?? -Infinity
      this.wanted = this.store.get('wanted') ?? -Infinity
      this.propose()
    })
  }

  want(time: number): void {
    if (time <= this.wanted || time <= this.time) return
    this.raise('wanted', time)
    if (!this.timers.has('')) this.propose()
  }

  private raise(field: 'time' | 'wanted', time: number): void {
    const before = this[field]
    if (time <= before) return
    this.store.put(field, (this[field] = time))
    this.step.onUndo(() => (this[field] = before))
  }

  private propose(): void {
    const { proposed, step } = this
    if (this.wanted <= this.time) return
    this.proposed = this.wanted
    step.onUndo(() => (this.proposed = proposed))
    this.timers.set('', step.now)
  }

  private announce(): void {
    if (this.proposed > this.time) this.announcements.broadcast(this.proposed)
    this.step.setAside()
    this.propose()
  }
}
