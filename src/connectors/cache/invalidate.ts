import { identity, map, type MonoTypeOperatorFunction } from 'rxjs'
import { messageOf, Outage } from '../../base/errors.js'
import { badOption, checkFunction, checkOptions, parseDuration, type Duration } from '../../base/options.js'
import type { Message } from '../../declarations/message.js'
import { effect } from '../../index.js'
import { cacheKey, type Cache } from './cache.js'
import { floorOf, keysBefore, withFormerKeys, type KeysOf, type WithFormerKeys } from './former-keys.js'
import type { Floor } from './store.js'

/** Messages whose keys may be on their way at once: enough to keep several batches in flight. */
const CONCURRENCY = 2000

/** Anything but a string is left out, so that `value && …` will do for a delete. */
type MaybeKey = string | null | undefined | false

export interface InvalidateOptions {
  /** How long a row's keys are remembered, for its next change to invalidate. Default: until it is deleted. */
  readonly remember?: Duration | false
  /** Needed for a second `invalidate` in one job. */
  readonly name?: string
}

/** Once a message is committed, deletes its keys and those of its row's old value, and passes it on. */
export function invalidate<M extends Message>(
  cache: Cache,
  keys: (message: M) => MaybeKey | readonly MaybeKey[],
  options: InvalidateOptions = {},
): MonoTypeOperatorFunction<M> {
  if (typeof (cache as Partial<Cache> | undefined)?.enqueue !== 'function')
    throw badOption('The first argument of invalidate()', 'a Cache', typeof cache)
  checkFunction('The second argument of invalidate()', keys)
  checkOptions('invalidate()', options, ['remember', 'name'])
  const { name = 'invalidate', remember } = options
  if (remember !== undefined && remember !== false) parseDuration('remember of invalidate()', remember)
  cache.open()

  const keysOf: KeysOf<M> = (message) => {
    const given = keys(message)
    if (typeof given === 'string') return [cacheKey(given)]
    return [given].flat().filter(isKey).map(cacheKey)
  }
  // Hundreds of messages share a batch, and so its promise.
  let batch: Promise<void> | undefined
  let outcome: Promise<void>
  const enqueue = (key: string, floor: Floor): Promise<void> => {
    const sent = cache.enqueue(key, floor)
    if (sent !== batch) outcome = (batch = sent).catch(asOutage)
    return outcome
  }
  const send = (message: WithFormerKeys<M>): Promise<unknown> | undefined => {
    const floor = floorOf(message)
    const current = keysOf(message)
    const former = message.formerCacheKeys ?? (remember === false ? keysBefore(keysOf, message) : [])
    const outcomes: Promise<void>[] = []
    for (const key of former)
      if (!current.includes(key)) outcomes.push(enqueue(key, { ...floor, gone: true }))
    for (const key of current) outcomes.push(enqueue(key, floor))
    return outcomes[0] === outcomes.at(-1) ? outcomes[0] : Promise.all(outcomes)
  }
  return (source) =>
    source.pipe(
      remember === false ? identity : withFormerKeys(keysOf, `${name}-keys`, remember),
      effect(send, { name, alwaysResend: true, concurrency: CONCURRENCY, timeout: '30s' }),
      map(withoutFormerKeys),
    )
}

function isKey(key: unknown): boolean {
  return key !== null && key !== undefined && key !== false
}

/** No failure of the cache is the message's fault, not even a wrong password. */
function asOutage(error: unknown): never {
  throw error instanceof Outage ? error : new Outage(messageOf(error))
}

function withoutFormerKeys<M extends Message>(message: WithFormerKeys<M>): M {
  if (!message.formerCacheKeys) return message
  const copy = { ...message }
  delete (copy as { formerCacheKeys?: unknown }).formerCacheKeys
  return copy
}
