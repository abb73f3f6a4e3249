import type { ClientConfig, Message, PubSub, Subscription } from '@google-cloud/pubsub'
import { warnRarely } from '../../../base/log.js'
import { MOST_BYTES, MOST_ENTRIES, type Entry, type Source } from '../../../declarations/intake.js'
import { Arrivals } from '../arrivals.js'
import { ID_FIELD, SILENCE_MS } from '../outbound.js'
import { CODE, codeOf, explain, importLibrary, KEY_ATTRIBUTE, openClient } from './client.js'

/** Pub/Sub never says that a subscription is empty. */
const QUIET_MS = 2000
const CHECK_EVERY_MS = 30_000
const CLOSE_SECONDS = 3

type Leased = Entry & { readonly message: Message }

/** A streaming pull. The client extends the leases of the messages that wait for their commit. */
export class SubscriptionSource implements Source {
  private readonly arrivals = new Arrivals<Leased>()
  private opening: Promise<{ pubsub: PubSub; subscription: Subscription }> | undefined
  private unacknowledged: Leased[] = []
  private nextCheck = 0
  private listening = false
  private closed = false

  constructor(
    private readonly config: ClientConfig | undefined,
    private readonly name: string,
  ) {}

  async read(): Promise<Entry[]> {
    const { subscription } = await (this.opening ??= this.open())
    if (!this.listening) await this.listen(subscription)
    this.unacknowledged = await this.arrivals.take(QUIET_MS)
    if (this.unacknowledged.length > 0 || this.closed || Date.now() < this.nextCheck)
      return this.unacknowledged
    await this.check(subscription)
    return this.read()
  }

  acknowledge(): Promise<void> {
    for (const { message } of this.unacknowledged) message.ack()
    return Promise.resolve()
  }

  /** Sends the last acknowledgements, and hands back the messages that are left. */
  async close(): Promise<void> {
    this.closed = true
    this.arrivals.end()
    const open = await this.opening?.catch(() => undefined)
    await open?.subscription.close()
    await open?.pubsub.close()
  }

  private async open() {
    const { Duration } = await importLibrary()
    const { pubsub, path } = await openClient(this.config, 'subscriptions', this.name)
    const subscription = pubsub.subscription(path, {
      flowControl: { maxMessages: MOST_ENTRIES, maxBytes: MOST_BYTES },
      // The limits hold for each stream.
      streamingOptions: { maxStreams: 1 },
      // A key's next messages wait for these acknowledgements.
      batching: { maxMilliseconds: 5 },
      closeOptions: { timeout: Duration.from({ seconds: CLOSE_SECONDS }) },
    })
    return { pubsub, subscription }
  }

  private async listen(subscription: Subscription): Promise<void> {
    if ((await this.check(subscription))?.enableMessageOrdering === false)
      warnRarely(
        `The subscription ${this.name} was made without message ordering, so keys may come out of order.`,
      )
    if (this.closed) return
    this.listening = true
    subscription.on('error', (error) => this.arrivals.end(explain(this.name, error)))
    subscription.on('debug', () => (this.nextCheck = 0))
    subscription.on('message', (message) => this.arrivals.push(leased(message)))
  }

  /** The client retries a broken stream in silence, which must not be taken for a drained subscription. */
  private async check(subscription: Subscription) {
    try {
      return (await subscription.getMetadata({ timeout: SILENCE_MS, retry: null }))[0]
    } catch (error) {
      // A subscriber need not be allowed to look, and a refusal is an answer too.
      if (codeOf(error) !== CODE.denied) throw explain(this.name, error)
      return undefined
    } finally {
      this.nextCheck = Date.now() + CHECK_EVERY_MS
    }
  }
}

function leased(message: Message): Leased {
  const { [ID_FIELD]: sendersId, [KEY_ATTRIBUTE]: key, ...attributes } = message.attributes
  return {
    // A topic that is made anew may use its ids again.
    id: sendersId || `${message.id}@${message.publishTime.getTime()}`,
    key: key || message.orderingKey || null,
    data: message.data,
    fields: Object.entries(attributes).map(([name, text]) => ({ name, value: Buffer.from(text) })),
    message,
  }
}
