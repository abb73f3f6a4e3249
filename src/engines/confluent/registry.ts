import { Names, type Source } from '../../avro/stand-alone.js'
import { messageOf, SchemaMismatch } from '../../base/errors.js'
import type { Registry } from '../../ports/registry.js'
import { RegistryClient, type Answer, type RegistrySettings } from './client.js'

/** The registry's own codes for an unknown subject, version and schema. A wrong URL's 404 has none of them. */
const [NO_SUBJECT, NO_VERSION, NO_SCHEMA] = [40401, 40402, 40403]

/** A registry that speaks Confluent's API. Nothing is loaded or contacted until the first request. */
export function openConfluentRegistry(settings: RegistrySettings): Registry {
  return new ConfluentRegistry(new RegistryClient(settings))
}

class ConfluentRegistry implements Registry {
  private lastWrite: Promise<unknown> = Promise.resolve()

  constructor(private readonly client: RegistryClient) {}

  async schemaById(id: number): Promise<string | undefined> {
    const answer = await this.client.ask((api) => api.Schema.find({ id: String(id) }))
    if (lacks(answer, NO_SCHEMA)) return undefined
    const text = this.avroText(answer, `schema ${id}`)
    if (!answer.body.references?.length) return text

    const referenced = new Map<string, string>()
    await this.collectReferences(answer, id, referenced)
    try {
      const names = new Names()
      const root: Source = { origin: `schema ${id}`, json: JSON.parse(text) }
      names.add(root)
      for (const [origin, other] of referenced) names.add({ origin, json: JSON.parse(other) })
      return JSON.stringify(names.standAlone(root))
    } catch (error) {
      throw new SchemaMismatch(`schema ${id} and its references are not valid Avro: ${messageOf(error)}`)
    }
  }

  async idOf(subject: string, schema: string): Promise<number | undefined> {
    const answer = await this.client.ask((api) => api.Subject.registered({ subject, body: { schema } }))
    return lacks(answer, NO_SUBJECT, NO_SCHEMA) ? undefined : this.idIn(answer, `look in ${subject}`)
  }

  async hasSubject(subject: string): Promise<boolean> {
    const answer = await this.client.ask((api) => api.Subject.latestVersion({ subject }))
    if (lacks(answer, NO_SUBJECT, NO_VERSION)) return false
    this.idIn(answer, `look for ${subject}`)
    return true
  }

  async register(subject: string, schema: string): Promise<number> {
    // One at a time: writes that overlap can lock Apicurio up for seconds.
    const write = this.lastWrite.then(() =>
      this.client.ask((api) => api.Subject.register({ subject, body: { schema } })),
    )
    this.lastWrite = write.catch(() => {})
    const answer = await write
    // Apicurio answers 409 to the slower of two that create a subject at once.
    const id = answer.status === 409 ? await this.idOf(subject, schema) : undefined
    return id ?? this.idIn(answer, `add this schema to ${subject}`)
  }

  close(): Promise<void> {
    this.client.close()
    return Promise.resolve()
  }

  private async collectReferences(from: Answer, id: number, found: Map<string, string>): Promise<void> {
    for (const { subject, version } of from.body.references ?? []) {
      const origin = `version ${version} of ${subject}`
      if (found.has(origin)) continue
      const answer = await this.client.ask((api) => api.Subject.version({ subject, version }))
      if (lacks(answer, NO_SUBJECT, NO_VERSION))
        throw new SchemaMismatch(`schema ${id} refers to ${origin}, which the registry does not have`)
      found.set(origin, this.avroText(answer, origin))
      await this.collectReferences(answer, id, found)
    }
  }

  private avroText(answer: Answer, what: string): string {
    const { schema, schemaType } = answer.body
    if (typeof schema !== 'string') throw this.client.unexpected(answer, `give ${what}`)
    if (schemaType && schemaType !== 'AVRO')
      throw new SchemaMismatch(`${what} is a ${schemaType} schema, but this topic is declared as Avro`)
    return schema
  }

  private idIn(answer: Answer, request: string): number {
    if (typeof answer.body.id !== 'number') throw this.client.unexpected(answer, request)
    return answer.body.id
  }
}

function lacks({ status, body }: Answer, ...codes: number[]): boolean {
  return status === 404 && codes.includes(body.error_code ?? 0)
}
