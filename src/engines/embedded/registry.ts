import { createHash } from 'node:crypto'
import { avroText, type Registry, type RegistrySchema } from '../../ports/registry.js'
import { promised, type Store } from './store.js'

/** Gives one id to a schema under every subject, as Confluent's registry does. It checks no compatibility. */
export class EmbeddedRegistry implements Registry {
  private closing: Promise<void> | undefined

  constructor(private readonly store: Store) {}

  schemaById(id: number): Promise<RegistrySchema | undefined> {
    return promised(() => this.store.read(() => this.schema(id)))
  }

  idOf(subject: string, schema: RegistrySchema): Promise<number | undefined> {
    return promised(() =>
      this.store.read(() => {
        const id = this.store.get<number>(idKey(schema))
        return this.versions(subject).find((version) => version === id)
      }),
    )
  }

  hasSubject(subject: string): Promise<boolean> {
    return promised(() => this.store.read(() => this.versions(subject).length > 0))
  }

  register(subject: string, schema: RegistrySchema): Promise<number> {
    const { store } = this
    return store.write(() => {
      const id = store.get<number>(idKey(schema)) ?? this.add(schema)
      const versions = this.versions(subject)
      if (!versions.includes(id)) store.put(['subject', subject], [...versions, id])
      return id
    })
  }

  close(): Promise<void> {
    return (this.closing ??= this.store.close())
  }

  private schema(id: number): RegistrySchema | undefined {
    const found = this.store.get<string | RegistrySchema>(['schema', id])
    return typeof found === 'string' ? avroText(found) : found
  }

  private versions(subject: string): number[] {
    return this.store.get(['subject', subject]) ?? []
  }

  private add(schema: RegistrySchema): number {
    const id = (this.store.get<number>('schemas') ?? 0) + 1
    this.store.put('schemas', id)
    this.store.put(['schema', id], stored(schema))
    this.store.put(idKey(schema), id)
    return id
  }
}

/** Avro that stands alone is stored as its text. */
function stored(schema: RegistrySchema): string | RegistrySchema {
  return schema.type === 'AVRO' && schema.references.length === 0 ? schema.text : schema
}

/** The same however the JSON is spaced. */
function idKey(schema: RegistrySchema): string[] {
  const text = schema.type === 'PROTOBUF' ? schema.text : JSON.stringify(JSON.parse(schema.text))
  const whole =
    typeof stored(schema) === 'string' ? text : JSON.stringify([schema.type, text, schema.references])
  return ['schema-id', createHash('sha256').update(whole).digest('hex')]
}
