import { identity, map, type MonoTypeOperatorFunction } from 'rxjs'
import { badOption, checkFunction, checkOptions, parseDuration, type Duration } from '../../base/options.js'
import type { Message } from '../../declarations/message.js'
import { bulkEffect } from '../../index.js'
import { cacheKey, type Cache } from './cache.js'
import { floorOf, keysBefore, withFormerKeys, type KeysOf, type WithFormerKeys } from './former-keys.js'
import type { Floor, Invalidation } from './store.js'

/** For each partition: enough to keep several of the cache's batches in flight. */
const KEYS_AT_ONCE = 2000

/** Anything but a string is left out, so that `value && …` will do for a delete. */
type MaybeKey = string | null | undefined | false

export interface InvalidateOptions {
  /** How long a row's keys are remembered, for its next change to invalidate. Default: until it is deleted. */
  readonly remember?: Duration | false
  /** Needed for a second `invalidate` in one job. */
  readonly name?: string
}

/** Once a message is committed, deletes its keys and those of its row's old value. */
export function invalidate<M extends Message>(
  cache: Cache,
  keys: (message: M) => MaybeKey | readonly MaybeKey[],
  options: InvalidateOptions = {},
): MonoTypeOperatorFunction<M> {
  if (typeof (cache as Partial<Cache> | undefined)?.send !== 'function')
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
  const itemsOf = (message: WithFormerKeys<M>): string[] => {
    const floor = floorOf(message)
    const current = keysOf(message)
    const former = message.formerCacheKeys ?? (remember === false ? keysBefore(keysOf, message) : [])
    const items: string[] = []
    for (const key of former) if (!current.includes(key)) items.push(itemOf(key, { ...floor, gone: true }))
    for (const key of current) items.push(itemOf(key, floor))
    return items
  }
  const send = (items: string[]): Promise<void> => cache.send(items.map(invalidationOf))
  return (source) =>
    source.pipe(
      remember === false ? identity : withFormerKeys(keysOf, `${name}-keys`, remember),
      bulkEffect(itemsOf, send, { name, size: KEYS_AT_ONCE, timeout: '30s' }),
      map(withoutFormerKeys),
    )
}

/** It is stored while it waits. */
function itemOf(key: string, { epoch, version, gone }: Floor): string {
  return `${gone ? '-' : '+'}${epoch} ${version} ${key}`
}

function invalidationOf(item: string): Invalidation {
  const version = item.indexOf(' ') + 1
  const key = item.indexOf(' ', version) + 1
  return {
    key: item.slice(key),
    floor: {
      epoch: Number(item.slice(1, version - 1)),
      version: Number(item.slice(version, key - 1)),
      gone: item[0] === '-',
    },
  }
}

function isKey(key: unknown): boolean {
  return key !== null && key !== undefined && key !== false
}

function withoutFormerKeys<M extends Message>(message: WithFormerKeys<M>): M {
  if (!message.formerCacheKeys) return message
  const copy = { ...message }
  delete (copy as { formerCacheKeys?: unknown }).formerCacheKeys
  return copy
}
