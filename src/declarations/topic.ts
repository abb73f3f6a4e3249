import { badOption, checkOptions, optionalDuration, wholeNumber, type Duration } from '../base/options.js'
import { rolesOf, type InHeader, type Path, type Roles as RolePlaces } from './roles.js'
import { isStandard, json, type Schema, type StandardSchema } from './schema.js'

type Field<T> = NoInfer<Path<T>>

/** UTF-8 text, Java's IntegerSerializer or LongSerializer, or an Avro schema. */
export type KeyFormat = 'string' | 'int' | 'long' | Schema

/** A role comes from a field, such as `'seq'` or `'meta.seq'`, or from a header: `{ header: 'seq' }`. */
export interface TopicOptions<T, Roles = Field<T>> {
  /** What gives the key of a record that has none. Default: `key`. */
  readonly key?: (Roles & Field<T>) | InHeader
  /** Default: `version`. */
  readonly version?: Field<T> | InHeader
  /** Default: `event_id`. */
  readonly id?: (Roles & Field<T>) | InHeader
  /** What gives event time. Default: the record's timestamp. */
  readonly time?: Field<T> | InHeader
  /** How a record's key is encoded. Default: `string`, which reads Avro keys too. */
  readonly keyFormat?: KeyFormat
  /** Weir creates the topic with this many, and `weir topics` compares it with them. */
  readonly partitions?: number
  /** The same for how long Kafka keeps its records. Default: the broker's. */
  readonly retention?: Duration | 'forever'
}

export interface TableOptions<T> extends Omit<TopicOptions<T>, 'retention'> {
  /** The job that writes the table deletes a row that has not changed for this long. Default: never. */
  readonly expireAfter?: Duration
}

interface Declared<Kind, Name, T> extends RolePlaces {
  readonly kind: Kind
  readonly name: Name
  readonly schema: Schema<T>
  readonly keyFormat: KeyFormat
  readonly partitions: number | undefined
  /** As Kafka has it: -1 is for ever. */
  readonly retentionMs: number | undefined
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
const OPTIONS = ['key', 'version', 'id', 'time', 'keyFormat', 'partitions']

/** Declares a Kafka topic of events. */
export function topic<const Name extends string, T, const Roles extends string = never>(
  name: Name,
  schema: Schema<T> | StandardSchema<T>,
  options: TopicOptions<T, Roles> = {},
): Topic<Name, T, Roles> {
  checkOptions(`topic('${name}')`, options, [...OPTIONS, 'retention'])
  return declare('topic', name, schema, options)
}

/** Declares a compacted topic that holds the latest row of each key. */
export function table<const Name extends string, T>(
  name: Name,
  schema: Schema<T> | StandardSchema<T>,
  options: TableOptions<T> = {},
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

export function checkName(where: string, name: unknown, longest: number): void {
  if (typeof name !== 'string' || !/^(?!\.\.?$)[\w.-]+$/.test(name) || name.length > longest) {
    throw badOption(where, `1 to ${longest} letters, digits, dots, dashes or underscores`, name)
  }
}

function declare<Kind extends string, Name extends string, T>(
  kind: Kind,
  name: Name,
  given: Schema<T> | StandardSchema<T>,
  options: TopicOptions<T, string>,
): Declared<Kind, Name, T> {
  const where = `${kind}('${name}')`
  checkName(`The name of a ${kind}`, name, 249)
  const schema = isStandard(given) ? json<T>(given) : given
  if (!schema?.definition || (!schema.format && !(schema.definition as { fields?: unknown }).fields))
    throw badOption(`The schema of ${where}`, 'a record from schemas/index.ts, or a Standard Schema', given)
  const { keyFormat = 'string' } = options
  const known =
    typeof keyFormat === 'string'
      ? ['string', 'int', 'long'].includes(keyFormat)
      : keyFormat?.definition && !keyFormat.format
  if (!known) throw badOption(`keyFormat of ${where}`, "'string', 'int', 'long' or an Avro schema", keyFormat)
  return {
    kind,
    name,
    schema,
    keyFormat,
    ...rolesOf(where, schema, options),
    retentionMs:
      options.retention === 'forever'
        ? -1
        : optionalDuration(`retention of ${where}, unless it is 'forever',`, options.retention),
    partitions:
      options.partitions === undefined
        ? undefined
        : wholeNumber(`partitions of ${where}`, options.partitions),
  }
}
