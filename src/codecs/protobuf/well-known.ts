// Google's well-known types, in the shapes that Protobuf's JSON mapping gives them.
import { BadRecord } from '../../base/errors.js'
import { isObject } from '../../values/plain.js'
import type { Message } from './messages.js'
import { scalarOf } from './scalars.js'

type Fields = Record<string, unknown>

export interface WellKnown {
  readonly expected: string
  /** Its type in TypeScript. */
  readonly text: string
  fromFields(fields: Fields): unknown
  /** Undefined if the value is not one of these. */
  toFields(value: unknown): Fields | undefined
  fromJson?(json: unknown): unknown
}

const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800, 253_402_300_799]
const INSTANT = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/

const nanosOf = (digits = ''): number => Number(digits.padEnd(9, '0'))
/** With 3, 6 or 9 digits, so that a time in whole milliseconds is as `toISOString` gives it. */
const fraction = (nanos: number): string =>
  String(nanos)
    .padStart(9, '0')
    .replace(/(?:000){1,2}$/, '')

const TIMESTAMP: WellKnown = {
  expected: "a time as ISO text, such as '2026-01-31T18:30:00Z'",
  text: 'string',
  fromFields(fields) {
    const { seconds, nanos } = fields as { seconds: number; nanos: number }
    if (seconds < FIRST_SECOND || seconds > LAST_SECOND || nanos < 0 || nanos >= 1e9)
      throw new BadRecord('a Timestamp is out of range')
    return `${new Date(seconds * 1000).toISOString().slice(0, 20)}${fraction(nanos)}Z`
  },
  toFields(value) {
    const [, date = '', time, digits, zone] = (typeof value === 'string' && INSTANT.exec(value)) || []
    const seconds = Date.parse(`${date}T${time}${zone}`) / 1000
    // Date.parse takes 30 February for a day in March.
    const valid =
      seconds >= FIRST_SECOND && seconds <= LAST_SECOND && new Date(date).toISOString().startsWith(date)
    return valid ? { seconds, nanos: nanosOf(digits) } : undefined
  },
  fromJson: (json) => (typeof json === 'number' ? (new Date(json).toJSON() ?? json) : json),
}

const DURATION: WellKnown = {
  expected: "a duration in seconds, such as '1.5s'",
  text: 'string',
  fromFields(fields) {
    const { seconds, nanos } = fields as { seconds: number; nanos: number }
    if (seconds <= -1e12 || seconds >= 1e12 || Math.abs(nanos) >= 1e9 || seconds * nanos < 0)
      throw new BadRecord('a Duration is out of range')
    const sign = seconds < 0 || nanos < 0 ? '-' : ''
    return `${sign}${Math.abs(seconds)}${nanos ? `.${fraction(Math.abs(nanos))}` : ''}s`
  },
  toFields(value) {
    const [, minus, whole, digits] =
      (typeof value === 'string' && /^(-?)(\d{1,12})(?:\.(\d{1,9}))?s$/.exec(value)) || []
    const sign = minus ? -1 : 1
    return whole ? { seconds: sign * Number(whole), nanos: sign * nanosOf(digits) } : undefined
  },
}

const STRUCT: WellKnown = {
  expected: 'a plain object',
  text: 'Record<string, unknown>',
  fromFields: ({ fields }) => fields,
  toFields: (value) => (isObject(value) ? { fields: value } : undefined),
}

const LIST: WellKnown = {
  expected: 'an array',
  text: 'unknown[]',
  fromFields: ({ values }) => values,
  toFields: (value) => (Array.isArray(value) ? { values: value } : undefined),
}

function anyValue({ fields }: Message): WellKnown {
  const [none, number, text, flag, struct, list] = fields.map(({ name }) => name)
  const byType: Record<string, string | undefined> = { number, string: text, boolean: flag }
  return {
    expected: 'a JSON value',
    text: 'unknown',
    fromFields: ({ kind }) =>
      kind === null || none! in (kind as Fields) ? null : Object.values(kind as Fields)[0],
    toFields(value) {
      if (value === null) return { kind: { [none!]: 0 } }
      const name = Array.isArray(value) ? list : isObject(value) ? struct : byType[typeof value]
      return name ? { kind: { [name]: value } } : undefined
    },
  }
}

export function wellKnown(message: Message): WellKnown | undefined {
  const [, name] = /^google\.protobuf\.(\w+)$/.exec(message.name) ?? []
  if (name === 'Value') return anyValue(message)
  if (!name || name === 'ListValue' || !name.endsWith('Value'))
    return { Timestamp: TIMESTAMP, Duration: DURATION, Struct: STRUCT, ListValue: LIST }[name ?? '']
  const scalar = scalarOf(message.fields[0]!.type as string)
  return {
    expected: scalar.expected,
    text: scalar.text,
    fromFields: ({ value }) => value,
    toFields: (value) => (scalar.takes(value) ? { value } : undefined),
    fromJson: (json) => scalar.fromJson(json),
  }
}
