import type { MonoTypeOperatorFunction } from 'rxjs'
import { checkFunction } from '../base/options.js'
import type { Message, NoExtraFields, Publishable } from '../declarations/message.js'
import { checkKind, type Topic } from '../declarations/topic.js'
import { operator } from './operator.js'

/** Writes an event for each message, in the job's transaction, and passes the message on. */
export function publishTo<Value, Roles, M extends Message<Publishable<Value, Roles> | null>>(
  topic: Topic<string, Value, Roles>,
): MonoTypeOperatorFunction<M>
/** `eventOf` may give undefined or null, to publish nothing. */
export function publishTo<
  Value,
  Roles,
  M extends Message,
  const E extends Publishable<Value, Roles> | null | undefined,
>(
  topic: Topic<string, Value, Roles>,
  eventOf: ((message: M) => E) & NoInfer<NoExtraFields<E, Value>>,
): MonoTypeOperatorFunction<M>
export function publishTo<M extends Message>(
  topic: Topic,
  eventOf = (message: M): unknown => message.value,
): MonoTypeOperatorFunction<M> {
  checkKind('The first argument of publishTo()', topic, 'topic')
  checkFunction('The second argument of publishTo()', eventOf)
  return operator<M, M>(
    { kind: 'publishTo', name: `to ${topic.name}`, stateless: true, sends: `events to ${topic.name}` },
    (step) => {
      step.publishes(topic)
      return (message) => {
        const event = eventOf(message)
        if (event !== undefined && event !== null) step.publish(topic, event, message)
        step.emit(message)
      }
    },
  )
}
