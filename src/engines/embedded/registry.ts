import { createHash } from 'node:crypto'
import { WeirError } from '../../base/errors.js'
import {
  avroText,
  type ManagedRegistry,
  type RegistrySchema,
  type SubjectVersion,
} from '../../ports/registry.js'
import { promised, type Store } from './store.js'

/** Gives one id to a schema under every subject, as Confluent's registry does. Its one rule is NONE. */
export class EmbeddedRegistry implements ManagedRegistry {
  private closing: Promise<void> | undefined

  constructor(private readonly store: Store) {}

  schemaById(id: number): Promise<RegistrySchema | undefined> {
    return promised(() => this.store.read(() => this.schema(id)))
  }

  idOf(subject: string, schema: RegistrySchema): Promise<number | undefined> {
    return promised(() =>
      this.store.read(() => {
        const id = this.store.get<number>(idKey(schema))
        return this.ids(subject).find((version) => version === id)
      }),
    )
  }

  async versionOf(subject: string, schema: RegistrySchema): Promise<number | undefined> {
    const id = await this.idOf(subject, schema)
    return id && this.store.read(() => this.ids(subject).indexOf(id) + 1)
  }

  hasSubject(subject: string): Promise<boolean> {
    return promised(() => this.store.read(() => this.ids(subject).length > 0))
  }

  register(subject: string, schema: RegistrySchema): Promise<number> {
    const { store } = this
    return store.write(() => {
      const id = store.get<number>(idKey(schema)) ?? this.add(schema)
      const versions = this.ids(subject)
      if (!versions.includes(id)) store.put(['subject', subject], [...versions, id])
      return id
    })
  }

  versions(subject: string): Promise<SubjectVersion[]> {
    const all = () => this.ids(subject).map((id, at) => ({ version: at + 1, schema: this.schema(id)! }))
    return promised(() => this.store.read(all).reverse())
  }

  ruleOf(): Promise<string> {
    return Promise.resolve('NONE')
  }

  setRule(): Promise<void> {
    return Promise.reject(new WeirError('The embedded registry has no rules.'))
  }

  accepts(): Promise<boolean> {
    return Promise.resolve(true)
  }

  close(): Promise<void> {
    return (this.closing ??= this.store.close())
  }

  private schema(id: number): RegistrySchema | undefined {
    const found = this.store.get<string | RegistrySchema>(['schema', id])
    return typeof found === 'string' ? avroText(found) : found
  }

  private ids(subject: string): number[] {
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
