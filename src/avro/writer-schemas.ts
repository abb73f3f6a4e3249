import { messageOf, Pending, SchemaMismatch } from '../base/errors.js'
import type { Registry, RegistrySchema } from '../ports/registry.js'
import type { AvroType } from './avsc.js'
import { parseType } from './parse-type.js'
import { Names } from './stand-alone.js'

const REMEMBER_MISS_MS = 10_000
const MAX_MISSES = 1000

/** The schemas that records were written with, each fetched once. */
export class WriterSchemas {
  private readonly types = new Map<number, AvroType>()
  private readonly loading = new Map<number, Promise<void>>()
  private readonly misses = new Map<number, { reason: string; until: number }>()

  constructor(private readonly registry: Registry) {}

  /** Throws `Pending` until the schema has loaded. */
  get(id: number): AvroType {
    const type = this.types.get(id)
    if (type) return type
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
    if (schema.type !== 'AVRO')
      return this.miss(id, `schema ${id} is a ${schema.type} schema, but this topic is declared as Avro`)
    try {
      this.types.set(id, parseType(definitionOf(schema), 'writer'))
    } catch (error) {
      this.miss(id, `schema ${id} in the registry is not valid Avro: ${messageOf(error)}`)
    }
  }

  private miss(id: number, reason: string): void {
    this.misses.delete(id)
    if (this.misses.size >= MAX_MISSES) this.misses.delete(this.misses.keys().next().value!)
    this.misses.set(id, { reason, until: Date.now() + REMEMBER_MISS_MS })
  }
}

/** A registry's Avro schema as JSON that stands alone. */
export function definitionOf({ text, references }: RegistrySchema): unknown {
  const root = { origin: 'the schema', json: JSON.parse(text) as unknown }
  if (references.length === 0) return root.json
  const names = new Names()
  names.add(root)
  for (const { subject, version, text } of references)
    names.add({ origin: `version ${version} of ${subject}`, json: JSON.parse(text) })
  return names.standAlone(root)
}
