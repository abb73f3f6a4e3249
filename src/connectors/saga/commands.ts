import { refusePromise } from '../../base/callbacks.js'
import { extensibleCopy } from '../../base/copy.js'
import { BadRecord } from '../../base/errors.js'
import { uuidOf } from '../../base/uuid.js'
import { setAt } from '../../declarations/roles.js'
import type { Topic } from '../../declarations/topic.js'
import { unpack } from '../../values/any-value.js'
import type { Send } from './machine.js'
import type { Rules } from './progress.js'
import type { SagaState } from './state.js'
import type { Step } from './steps.js'

export interface Outgoing {
  readonly to: Topic
  readonly event: object
  readonly again: boolean
}

/** Makes the event for a command or a compensation. */
export function outgoingOf(rules: Rules<Step>, key: string, saga: SagaState, send: Send): Outgoing {
  const step = rules.byName.get(send.step)!
  const { to, value } = step[send.kind]!
  const replies = saga.steps.flatMap(({ name, reply }) => (reply ? [[name, unpack(reply)] as const] : []))
  const event = value(unpack(saga.start!), Object.fromEntries(replies))
  const what = `the ${send.kind} of step '${step.name}'`
  refusePromise(event, what)
  if (typeof event !== 'object' || event === null)
    throw new BadRecord(`${what} must return an event for ${to.name}, but returned ${String(event)}`)
  const filled = extensibleCopy(event)
  // Not from the message that caused it, which differs between tries and can differ on a replay.
  if (to.filled.id)
    setAt(
      filled,
      to.filled.id,
      uuidOf(JSON.stringify([rules.name, step.names[0], send.kind, key, saga.startId])),
    )
  return { to, event: filled, again: send.again }
}
