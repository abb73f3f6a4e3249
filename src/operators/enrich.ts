import type { OperatorFunction } from 'rxjs'
import { checkFunction, checkOptions } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { CALL_OPTIONS, callSettings, type CallOptions } from './call-options.js'
import { CallQueue } from './call-queue.js'
import { copyOfMessage } from './message-copy.js'
import { operator } from './operator.js'

export type Enriched<M, Result> = M extends unknown
  ? Omit<M, 'enriched'> & { readonly enriched: Result }
  : never

/** Adds the result of an asynchronous read to each message as `enriched`: keys in parallel, each key in order. */
export function enrich<M extends Message, Result>(
  read: (message: M, call: { readonly signal: AbortSignal }) => Result | PromiseLike<Result>,
  options: CallOptions = {},
): OperatorFunction<M, Enriched<M, Result>> {
  checkFunction('The first argument of enrich()', read)
  checkOptions('enrich()', options, CALL_OPTIONS)
  const settings = callSettings('enrich()', options)
  return operator<M, Enriched<M, Result>>({ kind: 'enrich', name: options.name ?? 'enrich' }, (step) => {
    const queue = new CallQueue<M, Result>(step, settings, {
      afterCommit: false,
      call: (message, call) => read(message, call),
      finish(message, result) {
        const copy = copyOfMessage(message)
        copy.enriched = result
        step.emit(copy as Enriched<M, Result>)
      },
    })
    return (message) => queue.add(message)
  })
}
