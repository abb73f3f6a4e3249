import { messageOf, Pending, SchemaMismatch } from '../base/errors.js'
import type { Registry } from '../ports/registry.js'
import type { AvroType } from './avsc.js'
import { parseType } from './parse-type.js'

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
    let text
    try {
      text = await this.registry.schemaById(id)
    } catch (error) {
      // Any other failure says nothing about the record.
      if (error instanceof SchemaMismatch) return this.miss(id, error.message)
      throw error
    }
    if (text === undefined)
      return this.miss(
        id,
        `the registry has no schema ${id}. Is WEIR_REGISTRY the one that the producer uses?`,
      )
    try {
      this.types.set(id, parseType(JSON.parse(text), 'writer'))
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
