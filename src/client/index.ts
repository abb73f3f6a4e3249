import { WeirError, whenReady } from '../base/errors.js'
import { badOption } from '../base/options.js'
import { checkedKey } from '../declarations/keys.js'
import type { DeepReadonly } from '../declarations/message.js'
import type { Omitting } from '../declarations/roles.js'
import { isChannel, type Channel, type Table } from '../declarations/topic.js'
import { openServices } from '../project/services.js'
import { clientSettings, type ClientOptions } from './client-settings.js'
import { Drafter, type PublishOptions } from './drafts.js'
import { Link } from './link.js'
import { patiently } from './patience.js'
import { Publisher } from './publisher.js'
import { TableRows } from './table-rows.js'

export { BadRecord, Outage, WeirError } from '../base/errors.js'
export { UnknownOutcome } from './courier.js'
export { QueueFull } from './publisher.js'
export type { ClientOptions, PublishOptions }

/** A value whose `event_id` may be left to Weir. */
type Unsent<T> = DeepReadonly<Omitting<T, 'event_id'>>
type OneOrMany<T> = T | readonly T[]
type Key = NonNullable<PublishOptions['key']>

export interface Client {
  /** Resolves once the value, or the whole list, is committed. */
  publish<T>(
    to: Channel<string, T>,
    value: NoInfer<OneOrMany<Unsent<T>>>,
    options?: PublishOptions,
  ): Promise<void>
  /** Deletes a row. */
  publish(to: Table, value: null, options: PublishOptions & { readonly key: Key }): Promise<void>
  /** A table's row, with everything that was committed before the call. */
  get<Row>(table: Table<string, Row>, key: Key): Promise<Row | undefined>
  /** Waits for the calls in flight, and disconnects. */
  close(): Promise<void>
}

/** Connects a service that is not a job, with the same settings as the `weir` command. */
export async function createClient(options: ClientOptions = {}): Promise<Client> {
  const settings = await clientSettings(options)
  const services = await openServices(settings)
  const link = new Link(settings, services)
  const drafter = new Drafter(services.codecs)
  const publisher = new Publisher(link, settings.timeoutMs, settings.createTopics)
  const memory = { limit: settings.memoryBytes, used: 0 }
  const tables = new Map<string, TableRows>()
  let inFlight = 0
  let drained = (): void => {}
  let closing: Promise<void> | undefined

  async function call<T>(work: () => Promise<T>): Promise<T> {
    if (closing) throw new WeirError('This client is closed. Create another with createClient().')
    inFlight++
    try {
      return await work()
    } finally {
      if (--inFlight === 0) drained()
    }
  }

  function publish(to: Channel, value: unknown, options: PublishOptions = {}): Promise<void> {
    if (!isChannel(to)) throw badOption('The first argument of publish()', 'a topic() or a table()', to)
    return publisher.publish(to, drafter.draft(to, value, options))
  }

  function get<Row>(table: Table<string, Row>, given: Key): Promise<Row | undefined> {
    if (!isChannel(table) || table.kind !== 'table')
      throw badOption('The first argument of get()', 'a table()', table)
    const key = checkedKey('The key', given)
    if (!tables.has(table.name)) tables.set(table.name, new TableRows(table, memory))
    return patiently(performance.now() + settings.timeoutMs, async (signal) => {
      const stored = await link.use((current) => tables.get(table.name)!.find(current, key, signal))
      if (typeof stored !== 'string') return undefined
      return whenReady(() =>
        services.codecs.of(table).decode(Buffer.from(stored, 'latin1'), 0, stored.length),
      )
    })
  }

  async function close(): Promise<void> {
    if (inFlight > 0) await new Promise<void>((resolve) => (drained = resolve))
    tables.clear()
    await publisher.close()
    await link.close()
  }

  return {
    publish: (to: Channel, value: unknown, options?: PublishOptions) =>
      call(() => publish(to, value, options)),
    get: (table, key) => call(() => get(table, key)),
    close: () => (closing ??= close()),
  }
}
