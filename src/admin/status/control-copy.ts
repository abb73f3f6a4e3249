import { collect, Control, type Section } from '../../history/control.js'
import { HALTS, LAST_REWIND, TIMELINE } from '../../history/orders.js'
import { rangesOf } from '../../ports/scan.js'
import { SETTLED } from '../settled.js'
import { glance, type Poll } from './glance.js'

/** What status needs of a control topic. It reads each record once, and never waits for a command. */
export class ControlCopy extends Control {
  /** Rises with every record that can change which dead letters count. */
  revision = 0
  private offset = 0
  private readonly texts = new Map(
    [HALTS, TIMELINE, LAST_REWIND, SETTLED].map(({ prefix }) => [prefix, new Map<string, string>()]),
  )
  private readonly parsed = new Map<string, Map<string, unknown>>()

  async refresh(poll: Poll): Promise<void> {
    const [range] = await rangesOf(this.engine, this.topic)
    const { next } = await glance(poll, { ...range!, offset: Math.max(range!.offset, this.offset) }, (at) => {
      const prefix = /^\w+:/.exec(String(at.record().key))?.[0] ?? ''
      const texts = this.texts.get(prefix)
      if (!texts) return
      collect({ prefix }, texts, at)
      this.parsed.delete(prefix)
      if (prefix !== HALTS.prefix) this.revision++
    })
    this.offset = next
  }

  /** As of the last `refresh`. */
  override read<T>(section: Section<T>): Promise<Map<string, T>> {
    const { prefix } = section
    if (!this.parsed.has(prefix)) this.parsed.set(prefix, this.parse(section, this.texts.get(prefix)!))
    return Promise.resolve(this.parsed.get(prefix) as Map<string, T>)
  }
}
