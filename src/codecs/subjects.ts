import { Outage, WeirError } from '../base/errors.js'
import type { Reference, Registry, RegistrySchema, SchemaType } from '../ports/registry.js'

export interface Source {
  readonly type: SchemaType
  readonly text: string
  /** What it imports or refers to. As with Confluent's serializers, each has a subject of the name that it is called by. */
  readonly uses: readonly Subject[]
}

export interface Subject extends Source {
  readonly name: string
}

/** Stands in for the version of a reference that is not registered. */
export const NO_VERSION = 0

/** The subjects with all that they use, each once and after those that it uses. */
export function withUsed(subjects: readonly Subject[], found = new Map<string, Subject>()): Subject[] {
  for (const subject of subjects) {
    const identity = `${subject.name} ${subject.text}`
    if (found.has(identity)) continue
    withUsed(subject.uses, found)
    found.set(identity, subject)
  }
  return [...found.values()]
}

export function schemaOf(source: Source, versions?: ReadonlyMap<string, number>): RegistrySchema {
  const references = withUsed(source.uses).map(({ name, text }): Reference => {
    const reference = { name, subject: name, version: versions?.get(name) ?? NO_VERSION, text }
    return source.uses.some((used) => used.name === name) ? reference : { ...reference, indirect: true }
  })
  return { type: source.type, text: source.text, references }
}

export function isResolved({ references }: RegistrySchema): boolean {
  return references.every(({ version }) => version !== NO_VERSION)
}

/** The schema with the versions that its references have in this registry. `prepare` is called first for each. */
export async function resolved(
  registry: Registry,
  source: Source,
  prepare?: (subject: string, schema: RegistrySchema) => Promise<unknown>,
): Promise<RegistrySchema> {
  const versions = new Map<string, number>()
  for (const used of withUsed(source.uses)) {
    const schema = schemaOf(used, versions)
    if (!isResolved(schema)) break
    await prepare?.(used.name, schema)
    versions.set(used.name, (await registry.versionOf(used.name, schema)) ?? NO_VERSION)
  }
  return schemaOf(source, versions)
}

/** Finds the schema's id. Registers it, and what it uses, only where a subject is new. */
export async function enlist(registry: Registry, subject: Subject): Promise<[number, RegistrySchema]> {
  const schema = await resolved(registry, subject, (name, used) => idIn(registry, name, used))
  if (!isResolved(schema)) throw new Outage(`The registry does not show what ${subject.name} refers to yet.`)
  return [await idIn(registry, subject.name, schema), schema]
}

async function idIn(registry: Registry, subject: string, schema: RegistrySchema): Promise<number> {
  // In this order, so that another thread registering the same schema just now is no conflict.
  if (!(await registry.hasSubject(subject))) return registry.register(subject, schema)
  const id = await registry.idOf(subject, schema)
  if (id !== undefined) return id
  throw new WeirError(
    `The registry's subject ${subject} does not have this version of its schema. ` +
      'If the change is intended, run `weir schemas register`.',
  )
}
