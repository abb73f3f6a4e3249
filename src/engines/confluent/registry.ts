import { setTimeout as sleep } from 'node:timers/promises'
import { Outage, SchemaMismatch } from '../../base/errors.js'
import type { ManagedRegistry, Reference, RegistrySchema, SubjectVersion } from '../../ports/registry.js'
import { RegistryClient, type Answer, type RegistrySettings } from './client.js'

/** The registry's own codes for an unknown subject, version and schema. A wrong URL's 404 has none of them. */
const [NO_SUBJECT, NO_VERSION, NO_SCHEMA] = [40401, 40402, 40403]
const NO_RULE = 40408
const MAX_REFERENCES = 1000
const WRITE = { rounds: 4, pauseMs: 500 }

/** A registry that speaks Confluent's API. Nothing is loaded or contacted until the first request. */
export function openConfluentRegistry(settings: RegistrySettings): ManagedRegistry {
  return new ConfluentRegistry(new RegistryClient(settings))
}

class ConfluentRegistry implements ManagedRegistry {
  private lastWrite: Promise<unknown> = Promise.resolve()

  constructor(private readonly client: RegistryClient) {}

  async schemaById(id: number): Promise<RegistrySchema | undefined> {
    const answer = await this.client.ask((api) => api.Schema.find({ id: String(id) }))
    if (lacks(answer, NO_SCHEMA)) return undefined
    return this.schemaIn(answer, `schema ${id}`)
  }

  async idOf(subject: string, schema: RegistrySchema): Promise<number | undefined> {
    const answer = await this.client.ask((api) => api.Subject.registered({ subject, body: bodyOf(schema) }))
    return lacks(answer, NO_SUBJECT, NO_SCHEMA) ? undefined : this.idIn(answer, `look in ${subject}`)
  }

  async versionOf(subject: string, schema: RegistrySchema): Promise<number | undefined> {
    const answer = await this.client.ask((api) => api.Subject.registered({ subject, body: bodyOf(schema) }))
    if (lacks(answer, NO_SUBJECT, NO_SCHEMA)) return undefined
    this.idIn(answer, `look in ${subject}`)
    return answer.body.version
  }

  async hasSubject(subject: string): Promise<boolean> {
    const answer = await this.client.ask((api) => api.Subject.latestVersion({ subject }))
    if (lacks(answer, NO_SUBJECT, NO_VERSION)) return false
    this.idIn(answer, `look for ${subject}`)
    return true
  }

  async register(subject: string, schema: RegistrySchema): Promise<number> {
    // One at a time: writes that overlap can lock Apicurio up for seconds.
    const write = this.lastWrite.then(() => this.write(subject, schema))
    this.lastWrite = write.catch(() => {})
    return this.idIn(await write, `add this schema to ${subject}`)
  }

  async versions(subject: string): Promise<SubjectVersion[]> {
    const found: SubjectVersion[] = []
    let answer = await this.client.ask((api) => api.Subject.latestVersion({ subject }))
    if (lacks(answer, NO_SUBJECT, NO_VERSION)) return found
    for (let version = answer.body.version ?? 1; ;) {
      if (!lacks(answer, NO_SUBJECT, NO_VERSION))
        found.push({ version, schema: await this.schemaIn(answer, `version ${version} of ${subject}`) })
      if (--version < 1) return found
      answer = await this.client.ask((api) => api.Subject.version({ subject, version }))
    }
  }

  async ruleOf(subject: string): Promise<string | undefined> {
    const request = { subject, defaultToGlobal: true }
    const answer = await this.client.ask((api) => api.Subject.config(request))
    if (lacks(answer, NO_SUBJECT, NO_RULE)) return undefined
    if (answer.status !== 200) throw this.client.unexpected(answer, `give the rule of ${subject}`)
    return answer.body.compatibilityLevel
  }

  async setRule(subject: string, compatibility: string): Promise<void> {
    const answer = await this.client.ask((api) =>
      api.Subject.updateConfig({ subject, body: { compatibility } }),
    )
    if (answer.status !== 200) throw this.client.unexpected(answer, `change the rule of ${subject}`)
  }

  async accepts(subject: string, version: number, schema: RegistrySchema): Promise<boolean> {
    const request = { subject, version, body: bodyOf(schema) }
    const answer = await this.client.ask((api) => api.Subject.compatible(request))
    const verdict = answer.body.is_compatible
    if (verdict === undefined) throw this.client.unexpected(answer, `try this schema on ${subject}`)
    return verdict
  }

  close(): Promise<void> {
    this.client.close()
    return Promise.resolve()
  }

  /** Another client's write can lock it up as well, for longer than one request may take. */
  private async write(subject: string, schema: RegistrySchema): Promise<Answer> {
    for (let round = 1; ; round++) {
      try {
        return await this.client.ask((api) => api.Subject.register({ subject, body: bodyOf(schema) }))
      } catch (error) {
        if (!(error instanceof Outage) || round === WRITE.rounds) throw error
        await sleep(Math.random() * WRITE.pauseMs)
      }
    }
  }

  private async schemaIn(root: Answer, what: string): Promise<RegistrySchema> {
    const text = this.textIn(root, what)
    const references: Reference[] = []
    const seen = new Set<string>()
    const follow = async (from: Answer): Promise<void> => {
      for (const { name, subject, version } of from.body.references ?? []) {
        const origin = `version ${version} of ${subject}`
        if (seen.has(`${origin} as ${name}`)) continue
        if (seen.add(`${origin} as ${name}`).size > MAX_REFERENCES)
          throw new SchemaMismatch(`${what} refers to more than ${MAX_REFERENCES} other schemas`)
        // Records outlive the soft deletion of what their schema refers to.
        const request = { subject, version, deleted: true }
        const answer = await this.client.ask((api) => api.Subject.version(request))
        if (lacks(answer, NO_SUBJECT, NO_VERSION))
          throw new SchemaMismatch(`${what} refers to ${origin}, which the registry does not have`)
        const text = this.textIn(answer, origin)
        await follow(answer)
        references.push({ name, subject, version, text })
      }
    }
    await follow(root)
    return { type: root.body.schemaType ?? 'AVRO', text, references }
  }

  private textIn(answer: Answer, what: string): string {
    if (typeof answer.body.schema !== 'string') throw this.client.unexpected(answer, `give ${what}`)
    return answer.body.schema
  }

  private idIn(answer: Answer, request: string): number {
    if (typeof answer.body.id !== 'number') throw this.client.unexpected(answer, request)
    return answer.body.id
  }
}

function lacks({ status, body }: Answer, ...codes: number[]): boolean {
  return status === 404 && codes.includes(body.error_code ?? 0)
}

function bodyOf({ type, text, references }: RegistrySchema): object {
  return {
    schema: text,
    // Registries from before Confluent Platform 5.5 refuse both fields.
    ...(type !== 'AVRO' && { schemaType: type }),
    ...(references.length > 0 && {
      references: references
        .filter(({ indirect }) => !indirect)
        .map(({ name, subject, version }) => ({ name, subject, version })),
    }),
  }
}
