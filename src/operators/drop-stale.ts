import type { MonoTypeOperatorFunction } from 'rxjs'
import { checkOptions, optionalDuration, type Duration } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { operator } from './operator.js'
import { noVersion } from './version-gate.js'

export interface DropStaleOptions {
  /** Forgets a key that has passed nothing for this long. Default: never. */
  readonly expireAfter?: Duration
  /** Needed for a second `dropStale` in one job. */
  readonly name?: string
}

/** Passes a message only if its version is above the last one passed for its key. Versions may have gaps. */
export function dropStale<M extends Message>(options: DropStaleOptions = {}): MonoTypeOperatorFunction<M> {
  checkOptions('dropStale()', options, ['expireAfter', 'name'])
  const expireAfterMs = optionalDuration('expireAfter of dropStale()', options.expireAfter)
  return operator<M, M>({ kind: 'dropStale', name: options.name ?? 'latest', anyOrder: true }, (step) => {
    const turnstile = step.turnstile(expireAfterMs)
    return (message) => {
      const { key, version } = message
      // Only Weir's own tables give a delete a version. The key's last one is kept either way.
      if (version === undefined && message.value === null) step.emit(message)
      else if (!Number.isSafeInteger(version)) step.deadLetter(step.hold(message), key, noVersion(message))
      else if (version! > (turnstile.last(key) ?? -Infinity)) turnstile.pass(key, version!, message)
      else step.setAside('dropped')
    }
  })
}
