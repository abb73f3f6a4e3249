import { messageOf, Pending, SchemaMismatch } from '../base/errors.js'
import type { Registry, RegistrySchema, SchemaType } from '../ports/registry.js'

const REMEMBER_MISS_MS = 10_000
const MAX_MISSES = 1000
const TITLES = { AVRO: 'Avro', JSON: 'JSON Schema', PROTOBUF: 'Protobuf' }

export interface Parser<Parsed> {
  readonly type: SchemaType
  parse(schema: RegistrySchema): Parsed
}

/** The schemas that records were written with, each fetched and parsed once. */
export class WriterSchemas {
  private readonly schemas = new Map<number, RegistrySchema>()
  private readonly results = new Map<number, { parsed: unknown } | { reason: string }>()
  private readonly loading = new Map<number, Promise<void>>()
  private readonly misses = new Map<number, { reason: string; until: number }>()

  constructor(private readonly registry: Registry) {}

  learn(id: number, schema: RegistrySchema): void {
    this.schemas.set(id, schema)
    this.misses.delete(id)
  }

  /** Throws `Pending` until the schema has loaded. */
  parsed<Parsed>(id: number, parser: Parser<Parsed>): Parsed {
    const schema = this.get(id)
    const title = TITLES[parser.type]
    if (schema.type !== parser.type)
      throw new SchemaMismatch(
        `schema ${id} is a ${schema.type} schema, but this topic is declared as ${title}`,
      )
    let result = this.results.get(id)
    if (!result) {
      try {
        result = { parsed: parser.parse(schema) }
      } catch (error) {
        result = { reason: `schema ${id} in the registry is not valid ${title}: ${messageOf(error)}` }
      }
      this.results.set(id, result)
    }
    if ('reason' in result) throw new SchemaMismatch(result.reason)
    return result.parsed as Parsed
  }

  /** The same, as text. */
  get(id: number): RegistrySchema {
    const schema = this.schemas.get(id)
    if (schema) return schema
    const miss = this.misses.get(id)
    if (miss && miss.until > Date.now()) throw new SchemaMismatch(miss.reason)
    let ready = this.loading.get(id)
    if (!ready) {
      ready = this.load(id).finally(() => this.loading.delete(id))
      this.loading.set(id, ready)
    }
    throw new Pending(ready)
  }

  private async load(id: number): Promise<void> {
    let schema
    try {
      schema = await this.registry.schemaById(id)
    } catch (error) {
      // Any other failure says nothing about the record.
      if (error instanceof SchemaMismatch) return this.miss(id, error.message)
      throw error
    }
    if (schema === undefined)
      return this.miss(
        id,
        `the registry has no schema ${id}. Is WEIR_REGISTRY the one that the producer uses?`,
      )
    this.learn(id, schema)
  }

  private miss(id: number, reason: string): void {
    this.misses.delete(id)
    if (this.misses.size >= MAX_MISSES) this.misses.delete(this.misses.keys().next().value!)
    this.misses.set(id, { reason, until: Date.now() + REMEMBER_MISS_MS })
  }
}
