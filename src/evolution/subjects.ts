// Compares schemas with a registry's subjects, and registers them.
import { messageOf, WeirError } from '../base/errors.js'
import { isResolved, resolved, type Subject } from '../codecs/subjects.js'
import type { ManagedRegistry, RegistrySchema, SubjectVersion } from '../ports/registry.js'
import { problemsBetween } from './formats.js'
import type { Level } from './levels.js'
import type { Problem } from './problems.js'

export interface SubjectVerdict {
  readonly subject: string
  readonly schema: RegistrySchema
  /** Set if the subject has this version already. */
  readonly id?: number
  /** How many versions the subject has, if this is not one of them. */
  readonly versions: number
  readonly problems: readonly Problem[]
  /** Set if the registry itself would refuse it: its rule, if it says which. */
  readonly refusedBy?: { readonly rule: string | undefined }
}

export async function compareSource(
  registry: ManagedRegistry,
  subject: Subject,
  level: Level,
): Promise<SubjectVerdict> {
  return compareSubject(registry, subject.name, await resolved(registry, subject), level)
}

/** Changes nothing. Weir's own check comes first, as many registries check nothing by default. */
async function compareSubject(
  registry: ManagedRegistry,
  subject: string,
  schema: RegistrySchema,
  level: Level,
): Promise<SubjectVerdict> {
  // A registry cannot be asked about a schema until it has all that the schema refers to.
  const askable = isResolved(schema)
  const id = askable ? await registry.idOf(subject, schema) : undefined
  if (id !== undefined) return { subject, schema, id, versions: 0, problems: [] }
  const versions = await registry.versions(subject)
  const verdict = {
    subject,
    schema,
    versions: versions.length,
    problems: problemsIn(schema, versions, level),
  }
  if (versions.length === 0 || !askable) return verdict
  const rule = await registry.ruleOf(subject)
  if (rule === 'NONE') return verdict
  for (const { version } of rule?.endsWith('_TRANSITIVE') ? versions : versions.slice(0, 1))
    if (!(await registry.accepts(subject, version, schema))) return { ...verdict, refusedBy: { rule } }
  return verdict
}

/** Registers a schema. If the subject's rule would refuse it, the rule is NONE for as long as that takes. */
export async function registerPastRule(registry: ManagedRegistry, verdict: SubjectVerdict): Promise<number> {
  const { subject, schema, refusedBy } = verdict
  const rule = refusedBy?.rule
  if (rule === undefined) return registry.register(subject, schema)
  try {
    await registry.setRule(subject, 'NONE')
    return await registry.register(subject, schema)
  } finally {
    await registry.setRule(subject, rule).catch((error: unknown) => {
      throw new WeirError(
        `The rule of ${subject} may still be NONE. Set it back to ${rule}. ${messageOf(error)}`,
      )
    })
  }
}

function problemsIn(schema: RegistrySchema, versions: readonly SubjectVersion[], level: Level): Problem[] {
  const [latest] = versions
  if (!latest || level === 'NONE') return []
  if (latest.schema.type !== schema.type) {
    const reason = `was ${latest.schema.type} and is now ${schema.type}, so old records cannot be read`
    const against = `version ${latest.version}`
    return [{ path: 'The format', direction: 'backward', against, reason, fix: "Keep the topic's format" }]
  }
  const earlier = versions
    .filter((each) => each.schema.type === schema.type)
    .map(({ version, schema }) => ({ label: `version ${version}`, schema }))
  return problemsBetween(schema, earlier, level)
}
