// What a fragment in the docs may use without declaring it. A sample that names its file may use none of this.
import type * as rxjs from 'rxjs'
import type * as weir from 'weir-streams'
import type { Message, MessageOf, Schema, Table, Topic } from 'weir-streams'
import type { Cache } from 'weir-streams/cache'
import type * as ratings from '../../jobs/order-ratings.js'
import type * as checkout from '../../schemas/checkout.js'
import type * as schemas from '../../schemas/index.js'
import type * as topics from '../../schemas/topics.js'

type Order = MessageOf<typeof topics.orders>
type Inputs = typeof topics &
  typeof checkout &
  Omit<typeof ratings, 'default'> & { restaurants: Table<'restaurants', { slug: string }> }

declare global {
  const { filter, map, merge }: typeof rxjs
  const {
    aggregate,
    branch,
    bulkEffect,
    dedupe,
    dropStale,
    effect,
    enrich,
    foldInto,
    inVersionOrder,
  }: typeof weir
  const { job, join, oneOf, perKey, publishTo, rekey, table, token, topic }: typeof weir
  const { saga, sagaTable }: typeof import('weir-streams/saga')
  const { Cache, invalidate }: typeof import('weir-streams/cache')
  const { fromRedisStream }: typeof import('weir-streams/redis')
  const { webhook }: typeof import('weir-streams/webhook')
  const { z }: typeof import('zod')
  type MessageOf<Input extends Topic | Table> = weir.MessageOf<Input>

  // The examples' schemas and topics
  const { OrderPlaced, OrderStatus, ShiftEnded, ShiftStarted }: typeof schemas
  const { orders, orderStatus, payments, kitchenCommands, paymentCommands, stars }: Inputs
  /** Inside `run`, an input's name is its stream. */
  const sources: { [Name in keyof Inputs]: rxjs.Observable<MessageOf<Inputs[Name]>> }

  // The reader's schemas and topics
  const Order: Schema<{ meta: { seq: number } }>
  const Reminder: Schema<{ item: string }>
  const alerts: Topic<'alerts', { key: string; event_id: string; level: 'low' | 'high' }>
  const largeOrders: Topic<'large-orders', schemas.OrderPlaced>
  const ratings: Topic<'ratings', { key: string; stars: number }>
  const reminders: Topic<'reminders', { key: string; event_id: string; item: string }>
  const load: Table<'load', { orders: number }>
  const orderCounts: Table<'order-counts', { orders: number }>
  const totals: Table<'totals', { cents: number }>

  // The reader's code
  function advance(row: schemas.OrderStatus | undefined, order: Order): schemas.OrderStatus
  function count(row: { orders: number } | undefined): { orders: number }
  function fetchPayment(
    key: string,
    versions: readonly number[],
    signal: AbortSignal,
  ): Promise<schemas.PaymentCaptured>
  function isLarge(order: Order): boolean
  function only<M extends Message<{ type: string }>>(
    type: M['value']['type'],
  ): rxjs.MonoTypeOperatorFunction<M>
  class PriceService {
    of(key: string): Promise<number>
  }
  const cache: Cache
  const data: schemas.OrderPlacedData
  const database: { menu(id: string): Promise<schemas.MenuPublished> }
  const mail: { send(to: string, options: { idempotencyKey: string; signal: AbortSignal }): Promise<void> }
  const search: { index(lines: string[], signal: AbortSignal): Promise<void> }
  const users: { get(id: string, signal: AbortSignal): Promise<{ email: string }> }
  const request: import('node:http').IncomingMessage
  const rawBody: Buffer
  const id: string
  const url: string
}
