// Which keys a row gave before its change. `foldInto` says what the row was; for an input, it is remembered.
import { map, type OperatorFunction } from 'rxjs'
import type { Duration } from '../../base/options.js'
import type { Change, Message } from '../../declarations/message.js'
import { avro } from '../../declarations/schema.js'
import { perKey, type KeyContext } from '../../index.js'
import { epochOf } from '../../records/row-label.js'
import { isBelow, versionNumber } from './floor.js'
import type { Floor } from './store.js'

export type KeysOf<M> = (message: M) => readonly string[]
export type WithFormerKeys<M> = M & { readonly formerCacheKeys?: readonly string[] }

interface Memory {
  readonly inputs: readonly { topic: string; epoch: number; version: number; keys: readonly string[] }[]
}

const record = (name: string, fields: Record<string, unknown>) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
})
const list = (items: unknown) => ({ type: 'array', items })
const INPUT = record('weir.CacheKeysOfInput', {
  topic: 'string',
  epoch: 'long',
  version: 'long',
  keys: list('string'),
})
const MEMORY = avro<Memory>(record('weir.CacheKeys', { inputs: list(INPUT) }))

/** `perKey` emits only a value, so this carries the keys past it. */
class Moved {
  constructor(
    readonly value: unknown,
    readonly keys: readonly string[],
  ) {}
}

export function floorOf(message: Message): Floor {
  return { epoch: epochOf(message), version: versionNumber(message.version), gone: message.value === null }
}

/** Adds `formerCacheKeys` to each message whose row used to give keys that it gives no more. */
export function withFormerKeys<M extends Message>(
  keysOf: KeysOf<M>,
  name: string,
  expireAfter: Duration | undefined,
): OperatorFunction<M, WithFormerKeys<M>> {
  const onMessage = (message: M, context: KeyContext<Memory>): void => {
    const { keys, varies } = probe(keysOf, message)
    const before =
      'previous' in message
        ? keysBefore(keysOf, message)
        : varies || context.state
          ? swap(context, message, keys)
          : []
    const former = before.filter((key) => !keys.includes(key))
    context.emit(former.length > 0 ? new Moved(message.value, former) : message.value)
  }
  const unwrap = (message: Message): Message =>
    message.value instanceof Moved
      ? ({ ...message, value: message.value.value, formerCacheKeys: message.value.keys } as Message)
      : message
  return (source) =>
    source.pipe(
      perKey({ name, state: MEMORY, onMessage, ...(expireAfter && { expireAfter }) }),
      map((message) => unwrap(message) as WithFormerKeys<M>),
    )
}

export function keysBefore<M extends Message>(keysOf: KeysOf<M>, message: M): readonly string[] {
  const { previous } = message as Partial<Change>
  return previous === undefined ? [] : keysOf({ ...message, value: previous })
}

/** Keys that come of the message's key alone never change, and need no state. */
function probe<M extends Message>(
  keysOf: KeysOf<M>,
  message: M,
): { keys: readonly string[]; varies: boolean } {
  let varies = false
  const get = (target: M, field: string | symbol): unknown => {
    varies ||= field !== 'key' && field !== 'topic'
    return target[field as keyof M]
  }
  const keys = keysOf(new Proxy(message, { get }))
  return { keys, varies }
}

/** Remembers the keys, and returns those that it had. */
function swap(context: KeyContext<Memory>, message: Message, now: readonly string[]) {
  const { topic } = message
  const inputs = context.state?.inputs ?? []
  const known = inputs.find((input) => input.topic === topic)
  const floor = floorOf(message)
  // A late message must not make it forget the keys of the latest.
  const next =
    known && isBelow(floor, { ...known, gone: false })
      ? { ...known, keys: [...new Set([...known.keys, ...now])] }
      : { topic, epoch: floor.epoch, version: floor.version, keys: floor.gone ? [] : now }
  const kept = [...inputs.filter((input) => input !== known), ...(next.keys.length > 0 ? [next] : [])]
  if (kept.length > 0 || context.state) context.setState(kept.length > 0 ? { inputs: kept } : null)
  return known?.keys ?? []
}
