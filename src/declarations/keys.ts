import { BadRecord } from '../base/errors.js'

/** lmdb takes keys of up to 1,978 bytes, and operators add a little to the user's key. */
const MAX_KEY_BYTES = 1500

/** A field's value as a key: 42 and '42' are one key. Undefined if it cannot be one. */
export function keyText(value: unknown): string | undefined {
  if (typeof value === 'string') return value === '' ? undefined : value
  return Number.isFinite(value) || typeof value === 'bigint' ? String(value) : undefined
}

/** The key that a user's code gave as `what`. */
export function checkedKey(what: string, value: unknown): string {
  const key = keyText(value)
  if (key === undefined) {
    throw new BadRecord(
      `${what} must be a non-empty string or a number, but is ${value === '' ? 'empty' : typeof value}`,
    )
  }
  if (key.length * 3 > MAX_KEY_BYTES && Buffer.byteLength(key) > MAX_KEY_BYTES) {
    throw new BadRecord(`${what} is longer than the limit of ${MAX_KEY_BYTES} bytes`)
  }
  return key
}
