import type { MessageOf } from 'weir-streams'
import type { deliveries, orders, payments } from '../schemas/topics.js'

type Event<Topic> = Pick<MessageOf<Topic>, 'topic' | 'value'>
export type OrderEvent = Event<typeof orders> | Event<typeof payments> | Event<typeof deliveries>

/** The service that owns orders, at ORDER_SERVICE_URL. It can give any of an order's events again. */
export class OrderService {
  async events(order: string, versions: readonly number[], signal: AbortSignal): Promise<OrderEvent[]> {
    const base = process.env.ORDER_SERVICE_URL
    if (!base) throw new Error('ORDER_SERVICE_URL is not set')
    const url = new URL('events', base)
    url.search = new URLSearchParams({ order, versions: versions.join() }).toString()
    const response = await fetch(url, { signal })
    if (!response.ok) throw new Error(`the order service answered ${response.status}`)
    return (await response.json()) as OrderEvent[]
  }
}
