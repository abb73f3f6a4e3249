import { openEngine } from '../project/engines.js'
import type { Services } from '../project/services.js'
import type { Settings } from '../project/settings.js'

const IDLE_MS = 5000

/** A client's services. Connections to Kafka keep a process alive, so they are closed while nothing uses them. */
export class Link {
  private current: Promise<Services> | undefined
  private users = 0
  private idle: NodeJS.Timeout | undefined

  constructor(
    private readonly settings: Settings,
    private readonly first: Services,
  ) {
    this.current = Promise.resolve(first)
    this.rest()
  }

  async use<T>(work: (services: Services) => Promise<T>): Promise<T> {
    this.users++
    clearTimeout(this.idle)
    try {
      return await work(await (this.current ??= this.reconnect()))
    } finally {
      if (--this.users === 0) this.rest()
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.idle)
    await this.hangUp()
    await this.first.registry.close()
  }

  private async reconnect(): Promise<Services> {
    try {
      return { ...this.first, engine: await openEngine(this.settings) }
    } catch (error) {
      this.current = undefined
      throw error
    }
  }

  private rest(): void {
    if (this.current && !this.first.embedded) this.idle = setTimeout(() => void this.hangUp(), IDLE_MS)
  }

  private async hangUp(): Promise<void> {
    const { current } = this
    this.current = undefined
    await (await current)?.engine.close()
  }
}
