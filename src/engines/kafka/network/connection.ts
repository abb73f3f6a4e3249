import { WeirError } from '../../../base/errors.js'
import { apiVersions, type Capabilities } from '../requests/api-versions.js'
import { type Address, formatAddress, type KafkaSettings } from '../settings.js'
import { diagnose, Silence, type Stage } from './diagnosis.js'
import { Channel, type Request } from './kafkajs.js'

/** How long a broker that owes a reply may send nothing. */
const SILENCE_MS = 5000

/** A connection to one broker. It ends for good at its first error of any kind. */
export class Connection {
  readonly ready: Promise<Capabilities>
  failure: Error | undefined

  private readonly channel: Channel
  private readonly waiting = new Set<(error: Error) => void>()
  private capabilities: Capabilities | undefined
  private stage: Stage = 'connecting'
  private heardAt = 0

  constructor(
    private readonly address: Address,
    private readonly settings: KafkaSettings,
  ) {
    this.channel = new Channel(address, settings, {
      heard: () => (this.heardAt = performance.now()),
      ended: (cause) => this.end(cause),
    })
    this.ready = this.watch(() => this.handshake(), 0).then((found) => (this.capabilities = found))
  }

  /** Requests reach the broker in the order of the calls. */
  async send<Reply>(request: Request<Reply>): Promise<Reply> {
    const { versions } = this.capabilities ?? (await this.ready)
    const { minVersion = 0, maxVersion = -1 } = versions[request.key] ?? {}
    if (request.version < minVersion || request.version > maxVersion) {
      throw new WeirError(
        `The broker at ${formatAddress(this.address)} does not take version ${request.version} of ` +
          `${request.name} requests. Weir needs Apache Kafka 3.1 or later, or a broker that matches it.`,
      )
    }
    const reply = await this.watch(() => this.channel.send(request), request.waitMs ?? 0)
    this.stage = 'working'
    return reply
  }

  end(cause: unknown): void {
    if (this.failure) return
    this.failure = diagnose(cause, this.address, this.settings, this.stage)
    for (const reject of this.waiting) reject(this.failure)
    this.channel.destroy(this.failure)
  }

  private async handshake(): Promise<Capabilities> {
    await this.channel.connect()
    this.stage = 'greeting'
    const capabilities = await this.channel.send(apiVersions)
    this.stage = 'authenticating'
    await this.channel.authenticate(capabilities.versions)
    this.stage = 'firstRequest'
    return capabilities
  }

  /** Runs an exchange, and ends the connection if it fails or the broker falls silent. */
  private async watch<T>(exchange: () => Promise<T>, waitMs: number): Promise<T> {
    if (this.failure) throw this.failure
    const startedAt = performance.now()
    const limit = waitMs + SILENCE_MS
    const check = (final: boolean): void => {
      const quietMs = performance.now() - Math.max(startedAt, this.heardAt)
      const left = limit - Math.min(quietMs, Date.now() - this.channel.throttledUntil)
      // After a blocked event loop, timers run before the reply that is already here is read.
      if (left > 0 || !final) timer = setTimeout(check, Math.max(left, 20), left <= 0)
      else this.end(new Silence())
    }
    let timer = setTimeout(check, limit, false)
    let abandon!: (error: Error) => void
    try {
      return await new Promise<T>((resolve, reject) => {
        this.waiting.add((abandon = reject))
        exchange().then(resolve, (cause) => this.end(cause))
      })
    } finally {
      clearTimeout(timer)
      this.waiting.delete(abandon)
    }
  }
}
