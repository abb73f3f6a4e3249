import type { MonoTypeOperatorFunction } from 'rxjs'
import { checkOptions, optionalDuration, type Duration } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { epochOf } from '../records/row-label.js'
import { expiring } from './expiry.js'
import { INTEGER, nullable, record } from './formats.js'
import { operator } from './operator.js'
import { noVersion } from './version-gate.js'

const LAST = record<{ epoch: number; version: number | null }>({ epoch: INTEGER, version: nullable(INTEGER) })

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
    // For keys of a table whose job has been rewound, so that their versions have started again.
    const rewound = expiring(step, step.store(LAST, 'epochs'), expireAfterMs)
    return (message) => {
      const { key, version = null } = message
      // Only Weir's own tables give a delete a version. The key's last one is kept either way.
      if (!Number.isSafeInteger(version) && (version !== null || message.value !== null)) {
        return step.deadLetter(step.hold(message), key, noVersion(message))
      }
      const epoch = epochOf(message)
      const last = rewound.get(key) ?? { epoch: 0, version: turnstile.last(key) ?? null }
      const stale =
        epoch === last.epoch ? (version ?? Infinity) <= (last.version ?? -Infinity) : epoch < last.epoch
      if (stale) return step.setAside('dropped')
      if (epoch === 0 && version !== null) return turnstile.pass(key, version, message)
      if (epoch > last.epoch || version !== null) rewound.put(key, { epoch, version })
      step.emit(message)
    }
  })
}
