import type { MonoTypeOperatorFunction } from 'rxjs'
import { job, topic, type Message } from 'weir-streams'
import { fromPubSub, toPubSub } from 'weir-streams/pubsub'
import { fromRedisChannel, fromRedisStream, toRedisChannel, toRedisStream } from 'weir-streams/redis'
import { PaymentCaptured } from '../../../schemas/index.js'

const prefix = process.env.BENCH_PREFIX!
const named = (name: string) => ({ name: prefix + name })
const into = (name: string) => ({ ...named(name), to: topic(prefix + name, PaymentCaptured) })
const outOf = (source: string, name: string, operator: () => MonoTypeOperatorFunction<Message>) =>
  job({ ...named(name), from: { events: into(source).to }, run: ({ events }) => events.pipe(operator()) })

export const streamIn = fromRedisStream({ ...into('stream-in'), stream: 'in' })
export const streamOut = outOf('stream-in', 'stream-out', () => toRedisStream({ stream: 'out' }))
export const channelIn = fromRedisChannel({ ...into('channel-in'), channel: 'in' })
export const channelOut = outOf('stream-in', 'channel-out', () => toRedisChannel({ channel: 'out' }))
export const ordered = outOf('stream-in', 'pubsub-out', () => toPubSub({ topic: 'ordered' }))
export const unordered = outOf('stream-in', 'pubsub-out-unordered', () =>
  toPubSub({ topic: 'plain', ordered: false }),
)
export const pubsubIn = fromPubSub({ ...into('pubsub-in'), subscription: 'plain' })
