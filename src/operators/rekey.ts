import type { MonoTypeOperatorFunction } from 'rxjs'
import { checkFunction } from '../base/options.js'
import { checkedKey } from '../declarations/keys.js'
import type { Message } from '../declarations/message.js'
import { operator } from './operator.js'

/**
 * Gives each message a new key. It keeps its id and loses its version. The next operator that has state takes
 * it to the key's owner.
 */
export function rekey<M extends Message>(
  keyOf: (message: M) => string | number,
): MonoTypeOperatorFunction<M> {
  checkFunction('The argument of rekey()', keyOf)
  return operator<M, M>({ kind: 'rekey', name: 'rekey', stateless: true }, (step) => (message) => {
    step.emit({
      ...message,
      key: checkedKey('the key that rekey() gives', keyOf(message)),
      version: undefined,
    })
  })
}
