import { extensibleCopy } from '../base/copy.js'
import type { Message } from '../declarations/message.js'
import { ORIGIN } from './step.js'

/** A copy to add fields to. The fields of a message that is as it was read are known, and naming them is faster. */
export function copyOfMessage(message: Message): Record<PropertyKey, unknown> {
  const origin = (message as { [ORIGIN]?: { message?: Message } })[ORIGIN]
  if (origin?.message !== message) return extensibleCopy(message)
  const { key, value, version, id, timestamp, headers, topic, partition, offset } = message
  return { key, value, version, id, timestamp, headers, topic, partition, offset, [ORIGIN]: origin }
}
