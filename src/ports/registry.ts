export type SchemaType = 'AVRO' | 'JSON' | 'PROTOBUF'

/** A schema as a registry holds it. */
export interface RegistrySchema {
  readonly type: SchemaType
  readonly text: string
  /** Every schema that it uses, directly or not, each once and after those that it uses itself. */
  readonly references: readonly Reference[]
}

export interface Reference {
  /** What the text calls it: an Avro full name, a JSON Schema `$ref` or a Protobuf import. */
  readonly name: string
  readonly subject: string
  readonly version: number
  readonly text: string
  /** Set, in a schema to register, if only another reference uses it. */
  readonly indirect?: true
}

/**
 * Schemas by id and by subject. A registry that does not answer rejects with an `Outage` within its time
 * limit; one that refuses, with another `WeirError`.
 */
export interface Registry {
  /** Set if there is no registry. Gives the error for a topic that needs one. */
  readonly absent?: (topic: string) => Error
  /** Undefined when the registry has no such id. A `SchemaMismatch` if its references cannot be followed. */
  schemaById(id: number): Promise<RegistrySchema | undefined>
  /** The id of this schema, if the subject has it as a version. */
  idOf(subject: string, schema: RegistrySchema): Promise<number | undefined>
  /** Its version there. */
  versionOf(subject: string, schema: RegistrySchema): Promise<number | undefined>
  hasSubject(subject: string): Promise<boolean>
  /** Adds a version, unless the subject has it already. Never changes the subject's compatibility rule. */
  register(subject: string, schema: RegistrySchema): Promise<number>
  close(): Promise<void>
}

export function avroText(text: string): RegistrySchema {
  return { type: 'AVRO', text, references: [] }
}

export interface SubjectVersion {
  readonly version: number
  readonly schema: RegistrySchema
}

/** What it takes to judge a change before making it. Records are read and written without these. */
export interface ManagedRegistry extends Registry {
  /** The latest first, without deleted ones. */
  versions(subject: string): Promise<SubjectVersion[]>
  /** The compatibility rule that applies, such as `BACKWARD`. Undefined if the registry does not say. */
  ruleOf(subject: string): Promise<string | undefined>
  setRule(subject: string, rule: string): Promise<void>
  /** Whether the subject's rule lets this schema follow that version. */
  accepts(subject: string, version: number, schema: RegistrySchema): Promise<boolean>
}
