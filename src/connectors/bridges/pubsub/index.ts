import type { ClientConfig } from '@google-cloud/pubsub'
import type { MonoTypeOperatorFunction } from 'rxjs'
import { badOption, flag } from '../../../base/options.js'
import type { Job } from '../../../declarations/job.js'
import type { Message } from '../../../declarations/message.js'
import { inbound, type InboundOptions } from '../inbound.js'
import { outbound, shared, type OutboundOptions } from '../outbound.js'
import { topicSender } from './sender.js'
import { SubscriptionSource } from './subscription-source.js'

export type { Incoming } from '../inbound.js'

export interface FromPubSubOptions<Value, Roles> extends InboundOptions<Value, Roles> {
  /** Its id, or `projects/…/subscriptions/…`. */
  readonly subscription: string
  /** For Google's client. Default: the project and credentials of the environment. */
  readonly client?: ClientConfig
}

export interface ToPubSubOptions<M> extends OutboundOptions<M> {
  /** Its id, or `projects/…/topics/…`. */
  readonly topic: string
  /** Whether a message's key is its ordering key. Without, messages share requests. Default: true. */
  readonly ordered?: boolean
  /** For Google's client. Default: the project and credentials of the environment. */
  readonly client?: ClientConfig
}

/** Declares a job that publishes a subscription's messages, exactly once. Export it from a file in `jobs/`. */
export function fromPubSub<Value, Roles>(options: FromPubSubOptions<Value, Roles>): Job {
  const intake = () => new SubscriptionSource(options.client, options.subscription)
  const declared = inbound('fromPubSub()', options, ['subscription', 'client'], intake)
  checkResource('subscription of fromPubSub()', 'subscriptions', options.subscription)
  return declared
}

/** Publishes each committed message to a Pub/Sub topic, at least once and each key in order, and passes it on. */
export function toPubSub<M extends Message>(
  options: ToPubSubOptions<NoInfer<M>>,
): MonoTypeOperatorFunction<M> {
  return outbound('toPubSub', options, ['topic', 'ordered', 'client'], () => {
    const { client, topic } = options
    checkResource('topic of toPubSub()', 'topics', topic)
    const ordered = flag('ordered of toPubSub()', options.ordered ?? true)
    return shared(['pubsub', client, topic, ordered], () => topicSender(client, topic, ordered))
  })
}

/** Pub/Sub would refuse a bad name with the code that it has for a bad message. */
function checkResource(where: string, kind: string, name: unknown): void {
  const pattern = new RegExp(`^(projects/[^/\\s]+/${kind}/)?(?!goog)[A-Za-z][\\w.~+%-]{2,254}$`)
  if (typeof name !== 'string' || !pattern.test(name))
    throw badOption(
      where,
      `an id of 3 to 255 characters that starts with a letter, or projects/…/${kind}/…`,
      name,
    )
}
