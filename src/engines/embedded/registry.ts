import { createHash } from 'node:crypto'
import type { Registry } from '../../ports/registry.js'
import { promised, type Store } from './store.js'

/** Gives one id to a schema under every subject, as Confluent's registry does. It checks no compatibility. */
export class EmbeddedRegistry implements Registry {
  private closing: Promise<void> | undefined

  constructor(private readonly store: Store) {}

  schemaById(id: number): Promise<string | undefined> {
    return promised(() => this.store.read(() => this.store.get<string>(['schema', id])))
  }

  idOf(subject: string, schema: string): Promise<number | undefined> {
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

  register(subject: string, schema: string): Promise<number> {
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

  private versions(subject: string): number[] {
    return this.store.get(['subject', subject]) ?? []
  }

  private add(schema: string): number {
    const id = (this.store.get<number>('schemas') ?? 0) + 1
    this.store.put('schemas', id)
    this.store.put(['schema', id], schema)
    this.store.put(idKey(schema), id)
    return id
  }
}

/** The same however the JSON is spaced. */
function idKey(schema: string): string[] {
  return [
    'schema-id',
    createHash('sha256')
      .update(JSON.stringify(JSON.parse(schema)))
      .digest('hex'),
  ]
}
