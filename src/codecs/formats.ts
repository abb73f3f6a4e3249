import { formatted, type Schema } from '../declarations/schema.js'
import type { Channel } from '../declarations/topic.js'
import { ByteWriter } from '../records/byte-writer.js'
import { AvroFormat } from './avro.js'
import type { Format, Member } from './format.js'
import { JsonSchemaFormat } from './json/json-schema.js'
import { PlainJsonFormat } from './json/plain.js'
import { OneOfFormat } from './one-of.js'
import { ProtobufFormat } from './protobuf/protobuf.js'
import type { Subject } from './subjects.js'

const formats = new WeakMap<Schema, Format>()
const discarded = new ByteWriter()

export function formatOf(schema: Schema): Format {
  return formats.get(schema) ?? formats.set(schema, create(schema)).get(schema)!
}

function create(schema: Schema): Format {
  const { format, definition } = formatted(schema)
  switch (format) {
    case 'avro':
      return new AvroFormat(definition)
    case 'json':
      return new PlainJsonFormat(definition)
    case 'json-schema':
      return new JsonSchemaFormat(definition)
    case 'protobuf':
      return new ProtobufFormat(definition)
    case 'one-of':
      return new OneOfFormat(definition, Object.values(definition.members).map(formatOf) as Member[])
  }
}

/** Those of the channel's values, and then that of its key. Plain JSON has none. */
export function subjectsOf({ name, schema, keyFormat }: Channel): Subject[] {
  const key =
    typeof keyFormat === 'string' ? [] : [{ ...(formatOf(keyFormat) as Member).source, name: `${name}-key` }]
  return [...formatOf(schema).subjects(name), ...key]
}

/** Throws the `BadRecord` that writing would, with no registry. */
export function validate(schema: Schema, value: unknown): void {
  discarded.length = 0
  formatOf(schema).write(value, discarded, [])
}
