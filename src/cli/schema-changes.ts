// `weir schemas check` and `weir schemas register`.
import { loadSchemaFiles } from '../avro/schema-files.js'
import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { subjectsOf } from '../codecs/formats.js'
import { resolved, withUsed, type Subject } from '../codecs/subjects.js'
import { compareFiles } from '../evolution/files.js'
import { compareOtherFiles } from '../evolution/formats.js'
import { baselineOf, revisionsOf } from '../evolution/git.js'
import type { Level } from '../evolution/levels.js'
import { problemText, type Problem } from '../evolution/problems.js'
import { compareSource, registerPastRule, type SubjectVerdict } from '../evolution/subjects.js'
import type { ManagedRegistry } from '../ports/registry.js'
import { loadSettings } from '../project/settings.js'
import { ignoreClosedOutput, print } from './output.js'

/** 1 says that the command could not do its work. */
const INCOMPATIBLE = 2

export interface ChangeOptions {
  readonly json?: boolean
  readonly compatibility: Level
  readonly allowBreaking?: readonly string[]
  readonly against?: string
  readonly registry?: boolean
  readonly dryRun?: boolean
  readonly liftRule?: boolean
}

/** What is said of one schema or subject. */
interface Finding {
  readonly name: string
  readonly status: string
  readonly detail?: string | undefined
  readonly problems: readonly Problem[]
  readonly note?: string | undefined
  readonly blocks: boolean
  readonly json: object
}

export async function check(options: ChangeOptions): Promise<void> {
  const useRegistry = options.against === undefined && (options.registry || (await loadSettings()).registry)
  const findings = useRegistry
    ? await withSubjects(options, (verdicts) => verdicts.map((verdict) => findingOf(verdict, options)))
    : checkFiles(options)
  await show(findings, options)
  refuse(findings, 'This change is not compatible.')
}

export function register(options: ChangeOptions): Promise<void> {
  return withSubjects(options, async (verdicts, registry, sources) => {
    const plan = verdicts.map((verdict) => findingOf(verdict, options))
    if (options.dryRun || plan.some(({ blocks }) => blocks)) {
      await show(plan, options)
      return refuse(plan, 'Nothing was registered.')
    }
    for (const finding of plan.filter(({ status }) => status !== 'unchanged'))
      for (const line of linesOf(finding)) log.info(`plan: ${line}`)

    const added: string[] = []
    for (const [at, planned] of verdicts.entries()) {
      // What it refers to has its version only now.
      const verdict = { ...planned, schema: await resolved(registry, sources[at]!) }
      const { subject } = verdict
      const status = verdict.id === undefined ? 'new' : 'unchanged'
      const id =
        verdict.id ??
        (await registerPastRule(registry, verdict).catch((error: unknown) => {
          if (!(error instanceof WeirError)) throw error
          const done = added.length > 0 ? `Registered so far: ${added.join(', ')}` : 'No other was registered'
          throw new WeirError(
            `Stopped at ${subject}. ${messageOf(error)}\n${done}. Run this again to finish.`,
          )
        }))
      if (status === 'new') added.push(subject)
      const line = options.json ? JSON.stringify({ subject, id, status }) : `${subject}: ${status} (id ${id})`
      // The rest are registered whether or not anyone still reads.
      await print([line]).catch(ignoreClosedOutput)
    }
  })
}

function checkFiles({ against, compatibility, allowBreaking = [] }: ChangeOptions): Finding[] {
  const schemas = loadSchemaFiles('schemas')
  const baseline = baselineOf(against)
  const revisions = revisionsOf('schemas', baseline, compatibility.endsWith('_TRANSITIVE'))
  const verdicts = [
    ...compareFiles(schemas, revisions, compatibility),
    ...compareOtherFiles('schemas', revisions, compatibility),
  ]
  if (verdicts.length === 0)
    throw new WeirError(
      "schemas/ has no .avsc, .proto or .schema.json files. Run weir in your project's folder.",
    )
  log.info(`comparing with ${baseline.label} (${baseline.commit.slice(0, 8)})`)
  return verdicts.map(({ name, file, status, problems }) => {
    const blocks = problems.length > 0 && !allowBreaking.includes(name)
    const json = { name, file: `schemas/${file}`, status, blocks, problems }
    return { ...json, detail: json.file, json }
  })
}

async function withSubjects<T>(
  { compatibility, allowBreaking = [] }: ChangeOptions,
  use: (verdicts: SubjectVerdict[], registry: ManagedRegistry, sources: Subject[]) => T | Promise<T>,
): Promise<T> {
  const { loadProject } = await import('../project/project.js')
  const { openRegistry } = await import('../project/engines.js')
  const { channels, settings } = await loadProject()
  if (channels.length === 0) {
    throw new WeirError(
      "There is no topic or table here. Run weir in your project's folder, and declare them in schemas/topics.ts.",
    )
  }
  const sources = withUsed(channels.flatMap(subjectsOf))
  const subjects = sources.map(({ name }) => name)
  if (sources.length === 0) log.info('every topic here is plain JSON, which has no schema in a registry')
  const unknown = allowBreaking.find((name) => !subjects.includes(name))
  if (unknown !== undefined)
    throw new WeirError(`This project has no subject "${unknown}". It has: ${subjects.join(', ')}.`)
  const registry = await openRegistry(settings)
  try {
    const verdicts = []
    for (const source of sources) verdicts.push(await compareSource(registry, source, compatibility))
    return await use(verdicts, registry, sources)
  } finally {
    await registry.close()
  }
}

function findingOf(verdict: SubjectVerdict, { allowBreaking = [], liftRule }: ChangeOptions): Finding {
  const { subject, id, versions, problems, refusedBy } = verdict
  const breaks = problems.length > 0 || refusedBy !== undefined
  const allowed = allowBreaking.includes(subject)
  const lifted = allowed && liftRule && refusedBy?.rule !== undefined
  const status =
    id !== undefined ? 'unchanged' : breaks ? 'incompatible' : versions > 0 ? 'compatible' : 'new'
  const blocks = breaks && !(allowed && (!refusedBy || lifted))
  const rule = `The registry's rule${refusedBy?.rule ? `, ${refusedBy.rule},` : ''} refuses it`
  const way = lifted
    ? ', and is lifted for this one version'
    : allowed && refusedBy?.rule
      ? '. Add --lift-rule to `weir schemas register` to lift it for this one version'
      : ''
  const json = { subject, id, status, blocks, problems, refusedByRegistry: refusedBy !== undefined }
  const detail = id === undefined ? undefined : `id ${id}`
  return { name: subject, status, detail, problems, note: refusedBy && `${rule}${way}.`, blocks, json }
}

function linesOf({ name, status, detail, problems, note, blocks }: Finding): string[] {
  const allowed = !blocks && (problems.length > 0 || note) ? ', allowed' : ''
  const reasons = [...problems.map(problemText), ...(note ? [note] : [])]
  return [
    `${name}: ${status}${allowed}${detail ? ` (${detail})` : ''}`,
    ...reasons.map((line) => `  ${line}`),
  ]
}

function show(findings: readonly Finding[], { json }: ChangeOptions): Promise<void> {
  const lines = json ? findings.map((finding) => JSON.stringify(finding.json)) : findings.flatMap(linesOf)
  return print(lines).catch(ignoreClosedOutput)
}

function refuse(findings: readonly Finding[], outcome: string): void {
  const names = findings.filter(({ blocks }) => blocks).map(({ name }) => name)
  if (names.length === 0) return
  log.error(
    `${outcome} Mend it as shown, or keep the schema as it was and publish the new shape on a .v2 topic ` +
      `alongside. If the break is intended: --allow-breaking ${names.join(' ')}`,
  )
  process.exitCode = INCOMPATIBLE
}
