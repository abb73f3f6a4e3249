import { createRequire } from 'node:module'
import type * as Lossless from 'lossless-json'
import { BadRecord, messageOf } from '../base/errors.js'
import { tooDeep } from '../values/limits.js'

/** A JSON number with more digits than a double holds, kept as written for a decimal field. */
export class LongFraction {
  constructor(readonly text: string) {}

  get [Symbol.toStringTag](): string {
    return 'Number'
  }
}

const LONG_NUMBER = /(?:^|[:,[])\s*-?[\d.]{16}/
/** Spelled out, this lets the search take long strides, which rules most text out much faster. */
const MANY_DIGITS = new RegExp('[\\d.]'.repeat(16))

let library: typeof Lossless | undefined
const lossless = () => (library ??= createRequire(import.meta.url)('lossless-json') as typeof Lossless)

/** `JSON.parse`, but an integer beyond the safe range is a bigint. Bad text gives a `BadRecord`. */
export function parseJson(text: string): unknown {
  try {
    if (!MANY_DIGITS.test(text) || !LONG_NUMBER.test(text)) return JSON.parse(text)
    return parseExactly(text, (digits) =>
      lossless().isSafeNumber(digits) ? Number(digits) : new LongFraction(digits),
    )
  } catch (error) {
    throw error instanceof RangeError ? tooDeep() : new BadRecord(`not valid JSON: ${messageOf(error)}`)
  }
}

/** Slower than `JSON.parse`, but exact, and its errors always give a position. */
export function parseExactly(text: string, parseFraction: (digits: string) => unknown = Number): unknown {
  // The library would assign this key, and so drop it.
  if (/"__proto__"\s*:/.test(text)) throw new Error('the key "__proto__" cannot be read beside long numbers')
  return lossless().parse(text, null, {
    parseNumber(digits) {
      if (!/^-?\d+$/.test(digits)) return parseFraction(digits)
      return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits)
    },
    onDuplicateKey: ({ newValue }) => newValue,
  })
}

/** JSON that loses nothing: longs in full, bytes as in Avro's JSON form, NaN and the infinities by name. */
export function stringifyJson(value: unknown, sortKeys = false): string {
  if (typeof value === 'bigint') return String(value)
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`
  if (Object.is(value, -0)) return '-0.0'
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null'
  if (Buffer.isBuffer(value)) return JSON.stringify(value.toString('latin1'))
  if (value instanceof Date) return JSON.stringify(value)
  const parts = []
  if (Array.isArray(value)) {
    for (const item of value) parts.push(stringifyJson(item, sortKeys))
    return `[${parts.join(',')}]`
  }
  for (const key of sortKeys ? Object.keys(value).sort() : Object.keys(value)) {
    const item = (value as Record<string, unknown>)[key]
    if (item !== undefined) parts.push(`${JSON.stringify(key)}:${stringifyJson(item, sortKeys)}`)
  }
  return `{${parts.join(',')}}`
}
