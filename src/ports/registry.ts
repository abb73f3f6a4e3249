/**
 * Avro schemas by id and by subject, each as JSON text that stands alone. A registry that does not answer
 * rejects with an `Outage` within seconds; one that refuses, with another `WeirError`.
 */
export interface Registry {
  /** Undefined when the registry has no such id. */
  schemaById(id: number): Promise<string | undefined>
  /** The id of this schema, if the subject has it as a version. */
  idOf(subject: string, schema: string): Promise<number | undefined>
  hasSubject(subject: string): Promise<boolean>
  /** Adds a version, unless the subject has it already. Never changes the subject's compatibility rule. */
  register(subject: string, schema: string): Promise<number>
  close(): Promise<void>
}
