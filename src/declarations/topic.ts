import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, optionalDuration, wholeNumber, type Duration } from '../base/options.js'
import type { Schema } from './schema.js'

type Field<T> = keyof T & string

export interface TopicOptions<T, Roles = Field<T>> {
  /** The field that gives the key of a record that has none. Default: `key`. */
  readonly key?: Roles & Field<T>
  /** Default: `version`. */
  readonly version?: Field<T>
  /** Default: `event_id`. */
  readonly id?: Roles & Field<T>
  /** The field that gives event time. Default: the record's timestamp. */
  readonly time?: Field<T>
  /** How many partitions the topic gets if Weir creates it. */
  readonly partitions?: number
}

export interface TableOptions<T> extends TopicOptions<T> {
  /** The job that writes the table deletes a row that has not changed for this long. Default: never. */
  readonly expireAfter?: Duration
}

interface Declared<Kind, Name, T> {
  readonly kind: Kind
  readonly name: Name
  readonly schema: Schema<T>
  /** The fields that the schema has for each role. */
  readonly fields: { readonly [Role in 'key' | 'version' | 'id' | 'time']: string | undefined }
  readonly partitions: number | undefined
}

declare const roles: unique symbol

/** `Roles` are the fields named as its key and id, which Weir fills in when a job publishes. */
export interface Topic<Name extends string = string, T = unknown, Roles = unknown> extends Declared<
  'topic',
  Name,
  T
> {
  readonly [roles]?: Roles
}

export interface Table<Name extends string = string, T = unknown> extends Declared<'table', Name, T> {
  readonly expireAfterMs: number | undefined
}

export type Channel<Name extends string = string, T = unknown> = Topic<Name, T> | Table<Name, T>

export const DEFAULT_PARTITIONS = 6
const OPTIONS = ['key', 'version', 'id', 'time', 'partitions']

/** Declares a Kafka topic of events. */
export function topic<const Name extends string, T, const Roles extends string = never>(
  name: Name,
  schema: Schema<T>,
  options: TopicOptions<NoInfer<T>, Roles> = {},
): Topic<Name, T, Roles> {
  checkOptions(`topic('${name}')`, options, OPTIONS)
  return declare('topic', name, schema, options)
}

/** Declares a compacted topic that holds the latest row of each key. */
export function table<const Name extends string, T>(
  name: Name,
  schema: Schema<T>,
  options: TableOptions<NoInfer<T>> = {},
): Table<Name, T> {
  checkOptions(`table('${name}')`, options, [...OPTIONS, 'expireAfter'])
  const expireAfterMs = optionalDuration(`expireAfter of table('${name}')`, options.expireAfter)
  return { ...declare('table', name, schema, options), expireAfterMs }
}

export function checkKind(where: string, value: unknown, kind: Channel['kind']): void {
  if (!isChannel(value) || value.kind !== kind) throw badOption(where, `a ${kind}()`, value)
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
  options: TopicOptions<T, string>,
): Declared<Kind, Name, T> {
  const where = `${kind}('${name}')`
  checkName(`The name of a ${kind}`, name, 249)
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
