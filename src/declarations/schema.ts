import { badOption, checkOptions } from '../base/options.js'

declare const valueType: unique symbol

/** A schema, with the type of its values. `weir schemas types` writes one for each in schemas/. */
export interface Schema<T = unknown> {
  /** Default: Avro. */
  readonly format?: Exclude<keyof Definitions, 'avro'>
  /** For Avro, the schema's JSON, with every name that it uses defined inside it. */
  readonly definition: object
  readonly [valueType]?: T
}

/** A validator from zod, Valibot, ArkType or another library that follows standardschema.dev. */
export interface StandardSchema<T = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => StandardResult | Promise<StandardResult>
    readonly types?: { readonly output: T } | undefined
  }
}

export interface StandardResult {
  readonly value?: unknown
  readonly issues?:
    | readonly {
        readonly message: string
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
      }[]
    | undefined
}

export interface JsonSchemaDefinition {
  readonly schema: object
  /** Other documents, each by the name that a `$ref` calls it. */
  readonly references: Readonly<Record<string, object>>
}

export interface ProtobufDefinition {
  /** The message's full name. */
  readonly message: string
  /** The text of the file that has it, first, and of those that it imports, each by its name in an import. */
  readonly files: Readonly<Record<string, string>>
  /** The type of each message's single fields, so that declaring a topic parses nothing. */
  readonly fields?: Readonly<Record<string, Readonly<Record<string, string>>>>
}

const SUBJECTS = ['topic-record', 'record', 'topic'] as const
const OTHERS = ['deadLetter', 'pass'] as const

export interface OneOfOptions<Others = (typeof OTHERS)[number]> {
  /** Where the schemas are registered when Weir writes: `<topic>-<name>` (the default), `<name>` or `<topic>-value`. */
  readonly subjects?: (typeof SUBJECTS)[number]
  /** What becomes of a type that is not listed. Default: `deadLetter`. */
  readonly others?: Others
}

export interface OneOfDefinition extends Required<OneOfOptions> {
  readonly members: Readonly<Record<string, Schema>>
}

interface Definitions {
  avro: object
  json: StandardSchema
  'json-schema': JsonSchemaDefinition
  protobuf: ProtobufDefinition
  'one-of': OneOfDefinition
}

type Formatted = { [F in keyof Definitions]: { format: F; definition: Definitions[F] } }[keyof Definitions]

/** A schema in a shape that narrows by its format. */
export function formatted({ format, definition }: Schema): Formatted {
  return { format: format ?? 'avro', definition } as Formatted
}

export function avro<T>(definition: object): Schema<T> {
  return { definition }
}

/** Plain JSON, with no framing and no registry. `topic()` and `table()` take the validator itself too. */
export function json<T>(validator: StandardSchema<T>): Schema<T> {
  if (!isStandard(validator)) throw badOption('The argument of json()', 'a Standard Schema', validator)
  return { format: 'json', definition: validator }
}

export function jsonSchema<T>(
  schema: object,
  references: JsonSchemaDefinition['references'] = {},
): Schema<T> {
  return { format: 'json-schema', definition: { schema, references } }
}

export function protobuf<T>(definition: ProtobufDefinition): Schema<T> {
  return { format: 'protobuf', definition }
}

type Tagged<Members> = {
  [Tag in keyof Members]: Members[Tag] extends Schema<infer T> ? { $type: Tag } & T : never
}[keyof Members]

/** An event of a type that `oneOf` does not list. `$name` is its schema's name. */
export type OtherEvent = { $type: 'other'; $name: string }

/** Several event types on one topic. A value's `$type` is its schema's key in `members`. */
export function oneOf<
  Members extends Record<string, Schema>,
  const Others extends (typeof OTHERS)[number] = 'deadLetter',
>(
  members: Members,
  options: OneOfOptions<Others> = {},
): Schema<Tagged<Members> | (Others extends 'pass' ? OtherEvent : never)> {
  checkOptions('oneOf()', options, ['subjects', 'others'])
  const { subjects = 'topic-record', others = 'deadLetter' } = options
  if (!SUBJECTS.includes(subjects)) throw badOption('subjects of oneOf()', SUBJECTS.join(' or '), subjects)
  if (!OTHERS.includes(others)) throw badOption('others of oneOf()', OTHERS.join(' or '), others)
  const schemas = Array.isArray(members) ? [] : Object.values(members ?? {})
  const format = schemas[0]?.format
  const alike = schemas.every((schema) => schema?.definition && schema.format === format)
  if (schemas.length === 0 || !alike || format === 'json' || format === 'one-of' || 'other' in members) {
    throw badOption(
      'The first argument of oneOf()',
      'an object of schemas in one format from schemas/index.ts, with none called "other" (for plain JSON, ' +
        "use your validator's own union)",
      members,
    )
  }
  return { format: 'one-of', definition: { members, subjects, others } }
}

export function isStandard(value: unknown): value is StandardSchema {
  return typeof (value as Partial<StandardSchema> | undefined)?.['~standard']?.validate === 'function'
}
