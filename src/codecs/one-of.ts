// Several event types on one topic. A record's type is told by its schema's name, whatever subject it came from.
import { SchemaMismatch, WeirError } from '../base/errors.js'
import type { OneOfDefinition } from '../declarations/schema.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { misfit } from '../values/misfit.js'
import { isObject } from '../values/plain.js'
import { underValueSubject, type Format, type Member, type Reading, type Union } from './format.js'
import type { Subject } from './subjects.js'
import type { WriterSchemas } from './writer-schemas.js'

export class OneOfFormat implements Format {
  private readonly tags: readonly string[]
  private readonly byName = new Map<string, number>()
  private readonly union: Union | undefined

  constructor(
    private readonly definition: OneOfDefinition,
    private readonly members: readonly Member[],
  ) {
    this.tags = Object.keys(definition.members)
    members.forEach(({ names: [name] }, at) => {
      if (name !== undefined && !this.byName.has(name)) return void this.byName.set(name, at)
      throw new WeirError(
        `oneOf() tells types apart by their schemas' full names (a JSON Schema's title), but ${this.tags[at]} ` +
          `${name === undefined ? 'has none' : `is a second ${name}`}. Give it a name of its own.`,
      )
    })
    members.forEach(({ names }, at) => {
      for (const name of names) if (!this.byName.has(name)) this.byName.set(name, at)
    })
    this.union = definition.subjects === 'topic' ? members[0]!.unite(members) : undefined
  }

  subjects(topic: string): Subject[] {
    if (this.union) return underValueSubject(topic, this.union.source)
    const prefix = this.definition.subjects === 'record' ? '' : `${topic}-`
    return this.members.map(({ names, source }) => ({ ...source, name: prefix + names[0]! }))
  }

  write(value: unknown, out: ByteWriter, ids: readonly number[]): void {
    const [at, fields] = this.split(value)
    if (this.union) this.union.write(at, fields, out, ids)
    else this.members[at]!.write(fields, out, [ids[at]!])
  }

  fromJson(json: unknown): unknown {
    if (json === null) return json
    const [at, fields] = this.split(json)
    return { $type: this.tags[at], ...(this.members[at]!.fromJson(fields) as object) }
  }

  reading(writers: WriterSchemas): Reading {
    const { tags, byName, definition } = this
    const readings = this.members.map((member) => member.reading(writers))
    const any = readings[0]!
    return {
      decode(bytes, start, end) {
        const name = any.nameIn(bytes, start, end)
        const at = byName.get(name)
        if (at !== undefined)
          return { $type: tags[at], ...(readings[at]!.decode(bytes, start, end) as object) }
        if (definition.others === 'pass')
          return { ...(any.decodeAsWritten(bytes, start, end) as object), $type: 'other', $name: name }
        throw new SchemaMismatch(
          `the record is a ${name}, and the topic's oneOf() lists only ${[...byName.keys()].join(', ')}. ` +
            "List it too, or give oneOf() the option { others: 'pass' }",
        )
      },
      readsWhole: (bytes, start, end) =>
        readings[byName.get(any.nameIn(bytes, start, end)) ?? -1]?.readsWhole(bytes, start, end) ?? false,
    }
  }

  private split(value: unknown): [member: number, fields: object] {
    if (!isObject(value)) throw misfit([], 'an object', value)
    const { $type, ...fields } = value
    const at = this.tags.indexOf($type as string)
    if (at < 0) throw misfit(['$type'], `one of ${this.tags.map((tag) => `'${tag}'`).join(', ')}`, $type)
    return [at, fields]
  }
}
