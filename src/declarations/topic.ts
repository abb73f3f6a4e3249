import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, wholeNumber } from '../base/options.js'
import type { Schema } from './schema.js'

type Field<T> = keyof T & string

export interface TopicOptions<T> {
  /** The field that gives the key of a record that has none. Default: `key`. */
  readonly key?: Field<T>
  /** Default: `version`. */
  readonly version?: Field<T>
  /** Default: `event_id`. */
  readonly id?: Field<T>
  /** The field that gives event time, in milliseconds. Default: the record's timestamp. */
  readonly time?: Field<T>
  /** How many partitions the topic gets if Weir creates it. */
  readonly partitions?: number
}

interface Declared<Kind, Name, T> {
  readonly kind: Kind
  readonly name: Name
  readonly schema: Schema<T>
  /** The fields that the schema has for each role. */
  readonly fields: { readonly [Role in 'key' | 'version' | 'id' | 'time']: string | undefined }
  readonly partitions: number | undefined
}

export type Topic<Name extends string = string, T = unknown> = Declared<'topic', Name, T>
export type Table<Name extends string = string, T = unknown> = Declared<'table', Name, T>
export type Channel<Name extends string = string, T = unknown> = Topic<Name, T> | Table<Name, T>

export const DEFAULT_PARTITIONS = 6

/** Declares a Kafka topic of events. */
export function topic<const Name extends string, T>(
  name: Name,
  schema: Schema<T>,
  options: TopicOptions<NoInfer<T>> = {},
): Topic<Name, T> {
  return declare('topic', name, schema, options)
}

/** Declares a compacted topic that holds the latest row of each key. */
export function table<const Name extends string, T>(
  name: Name,
  schema: Schema<T>,
  options: TopicOptions<NoInfer<T>> = {},
): Table<Name, T> {
  return declare('table', name, schema, options)
}

export function isChannel(value: unknown): value is Channel {
  const { kind, schema } = (value ?? {}) as Partial<Channel>
  return (kind === 'topic' || kind === 'table') && schema !== undefined
}

export function subjectOf(channel: Channel): string {
  return `${channel.name}-value`
}

export function checkName(where: string, name: unknown, longest: number): void {
  if (typeof name !== 'string' || !/^(?!\.\.?$)[\w.-]+$/.test(name) || name.length > longest) {
    throw badOption(where, `1 to ${longest} letters, digits, dots, dashes or underscores`, name)
  }
}

function declare<Kind extends string, Name extends string, T>(
  kind: Kind,
  name: Name,
  schema: Schema<T>,
  options: TopicOptions<T>,
): Declared<Kind, Name, T> {
  const where = `${kind}('${name}')`
  checkName(`The name of a ${kind}`, name, 249)
  checkOptions(where, options, ['key', 'version', 'id', 'time', 'partitions'])
  const declaredFields = (schema?.definition as { fields?: { name: string }[] } | undefined)?.fields
  if (!declaredFields) throw badOption(`The schema of ${where}`, 'a record from schemas/index.ts', schema)

  const names = declaredFields.map((field) => field.name)
  const field = (role: 'key' | 'version' | 'id' | 'time', fallback?: string): string | undefined => {
    const chosen = options[role]
    if (chosen === undefined) return names.find((name) => name === fallback)
    if (names.includes(chosen)) return chosen
    throw new WeirError(
      `${where} takes its ${role} from "${chosen}", but its fields are: ${names.join(', ')}.`,
    )
  }
  return {
    kind,
    name,
    schema,
    fields: {
      key: field('key', 'key'),
      version: field('version', 'version'),
      id: field('id', 'event_id'),
      time: field('time'),
    },
    partitions:
      options.partitions === undefined
        ? undefined
        : wholeNumber(`partitions of ${where}`, options.partitions),
  }
}
