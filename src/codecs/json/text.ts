// JSON as a record's value: exact, and within the limits that Avro values have.
import { LongFraction, parseExactly } from '../../avro/json-text.js'
import { BadRecord, messageOf } from '../../base/errors.js'
import type { ByteWriter } from '../../records/byte-writer.js'
import { textAt } from '../../records/text.js'
import { MAX_DEPTH, MAX_ITEMS, tooDeep } from '../../values/limits.js'
import { misfit } from '../../values/misfit.js'
import { isObject, put } from '../../values/plain.js'

const MAX_BYTES = 64 * 2 ** 20
const MAX_DIGITS = 10_000
const SAFE_DIGITS = 15
const [QUOTE, COMMA, ZERO, NINE, BACKSLASH] = [0x22, 0x2c, 0x30, 0x39, 0x5c]
/** Square brackets are braces but for one bit. */
const [OPENING, CLOSING, BRACE_BIT] = [0x7b, 0x7d, 0x20]

/** An integer beyond the safe range is a bigint. */
export function readJson(bytes: Buffer, start: number, end: number): unknown {
  const digits = checkLimits(bytes, start, end)
  const text = textAt(bytes, start, end)?.replace(/^\ufeff/, '')
  if (text === undefined) throw new BadRecord('the value is not UTF-8 text')
  try {
    return digits > SAFE_DIGITS ? parseExactly(text) : JSON.parse(text)
  } catch (error) {
    if (text.startsWith('\0'))
      throw new BadRecord("the value is in Confluent's framing, but the topic is declared as plain JSON")
    throw new BadRecord(`the value is not valid JSON: ${messageOf(error)}`)
  }
}

/** Looks at the bytes before any memory is taken for them. Returns the longest run of digits outside strings. */
function checkLimits(bytes: Buffer, start: number, end: number): number {
  if (end - start > MAX_BYTES) throw new BadRecord('the value is more than 64 MB of JSON')
  let [depth, items, digits, longest] = [0, 0, 0, 0]
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!
    digits = byte >= ZERO && byte <= NINE ? digits + 1 : 0
    if (digits > longest) longest = digits
    else if (byte === QUOTE) while (++at < end && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 1 : 0
    else if (byte === COMMA) items++
    else if ((byte | BRACE_BIT) === CLOSING) depth--
    else if ((byte | BRACE_BIT) === OPENING) {
      items++
      if (++depth > MAX_DEPTH) throw tooDeep()
    }
  }
  if (items > MAX_ITEMS)
    throw new BadRecord(`the value holds over ${MAX_ITEMS} items. Split it into several records`)
  if (longest > MAX_DIGITS) throw new BadRecord(`the value has a number of over ${MAX_DIGITS} digits`)
  return longest
}

/** Refuses what `JSON.stringify` would change without a word, such as NaN or a Map. */
export function jsonText(value: unknown, path: string[] = []): string {
  if (path.length > MAX_DEPTH) throw tooDeep()
  if (typeof value === 'string') return JSON.stringify(value)
  if (typeof value === 'boolean' || typeof value === 'bigint' || value === null) return String(value)
  // A large double in plain digits would be read back as an exact integer.
  if (typeof value === 'number' && Number.isFinite(value))
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value)
  if (value instanceof Date && !Number.isNaN(value.getTime())) return `"${value.toISOString()}"`
  const isList = Array.isArray(value)
  if (!isList && !isObject(value)) throw misfit(path, 'a JSON value', value)
  let text = ''
  for (const name of isList ? value.keys() : Object.keys(value)) {
    const item = (value as Record<string, unknown>)[name]
    if (item === undefined && !isList) continue
    path.push(String(name))
    text += `${text && ','}${isList ? '' : `${JSON.stringify(name)}:`}${jsonText(item, path)}`
    path.pop()
  }
  return isList ? `[${text}]` : `{${text}}`
}

/** Appends the value's text, and gives what a reader will make of it. */
export function writeJson(value: unknown, out: ByteWriter): unknown {
  const start = out.length
  out.text(jsonText(value))
  return readJson(out.bytes, start, out.length)
}

/** A copy in which each scalar has passed through `change`. */
export function mapScalars(json: unknown, change: (scalar: unknown) => unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw tooDeep()
  if (Array.isArray(json)) return json.map((item) => mapScalars(item, change, depth + 1))
  if (!isObject(json)) return change(json)
  const copy = {}
  for (const name of Object.keys(json)) put(copy, name, mapScalars(json[name], change, depth + 1))
  return copy
}

/** A parsed line of a file as `readJson` would give it. */
export function plainJson(json: unknown): unknown {
  return mapScalars(json, (scalar) => (scalar instanceof LongFraction ? Number(scalar.text) : scalar))
}

export function partOf(value: unknown, path: readonly string[]): unknown {
  return path.reduce((part, name) => (part as Record<string, unknown> | null | undefined)?.[name], value)
}
