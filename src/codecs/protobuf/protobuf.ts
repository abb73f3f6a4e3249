// Protobuf in Confluent's framing: after the schema's id come the indexes of the message in its file.
import { BadRecord, messageOf, SchemaMismatch, WeirError } from '../../base/errors.js'
import type { ProtobufDefinition } from '../../declarations/schema.js'
import type { ByteWriter } from '../../records/byte-writer.js'
import { FRAME_SIZE, readFrame, writeFrame } from '../../records/confluent-framing.js'
import { tooDeep } from '../../values/limits.js'
import { underValueSubject, type Member, type MemberReading, type Union } from '../format.js'
import { plainJson } from '../json/text.js'
import type { Source, Subject } from '../subjects.js'
import type { Parser, WriterSchemas } from '../writer-schemas.js'
import { protobufConflicts } from './conflicts.js'
import { layoutOf, type Layout } from './layout.js'
import { BUILT_IN, importsOf, parseFiles, protobufjs, type Message, type ProtoFile } from './messages.js'
import { MessageReader } from './read.js'
import { messageFromJson, MessageWriter } from './write.js'

export const PROTOBUF: Parser<ProtoFile> = {
  type: 'PROTOBUF',
  parse: ({ text, references }) => parseFiles([text, ...references.map((file) => file.text)], true),
}

/** The tag of field 1. As a count of indexes, it would mean a message that is nested four deep. */
const LEAST_TAG = 8
const MAX_INDEXES = 100

const reader = new MessageReader()

export class ProtobufFormat implements Member {
  readonly names: readonly string[]
  readonly source: Source
  private readonly message: Message
  private readonly layout: Layout
  /** With their count first. `[0]`, the usual one, is written as an empty list. */
  private readonly indexes: readonly number[]
  private readonly library = protobufjs()

  constructor({ message, files }: ProtobufDefinition) {
    const [file] = Object.keys(files)
    this.names = [message]
    try {
      this.source = sourceOf(files, [file!])
      const found = [...parseFiles(Object.values(files)).messages].find(([, { name }]) => name === message)
      if (!found) throw new Error(`it has no message ${message}`)
      const indexes = found[0] === '0' ? [] : found[0].split(',').map(Number)
      this.indexes = [indexes.length, ...indexes]
      this.layout = layoutOf((this.message = found[1]))
    } catch (error) {
      throw new WeirError(`${file} is not valid Protobuf: ${messageOf(error)}.`)
    }
  }

  subjects(topic: string): Subject[] {
    return underValueSubject(topic, this.source)
  }

  write(value: unknown, out: ByteWriter, ids: readonly number[]): void {
    const writer = this.library.Writer.create()
    withinStack(() => new MessageWriter(writer).message(this.layout, value))
    writeFrame(out, ids[0]!)
    for (const index of this.indexes) out.varint(index)
    out.append(writer.finish())
  }

  fromJson(json: unknown): unknown {
    return withinStack(() => messageFromJson(this.layout, plainJson(json)))
  }

  reading(writers: WriterSchemas): MemberReading {
    const { layout, message } = this
    const verdicts = new Map<Message, string>()
    const open = (bytes: Buffer, start: number, end: number): Message =>
      writtenMessage(writers, bytes, start, end)
    const decode = (bytes: Buffer, start: number, end: number): unknown => {
      const written = open(bytes, start, end)
      let verdict = verdicts.get(written)
      if (verdict === undefined) verdicts.set(written, (verdict = mismatch(written, message)))
      if (verdict) throw new SchemaMismatch(verdict)
      return withinStack(() => reader.value(layout))
    }
    return {
      decode,
      readsWhole: (bytes, start, end) => Boolean(decode(bytes, start, end)) && !reader.skipped,
      nameIn: (bytes, start, end) => open(bytes, start, end).name,
      decodeAsWritten(bytes, start, end) {
        const written = layoutOf(open(bytes, start, end))
        return withinStack(() => reader.value(written))
      },
    }
  }

  unite(members: readonly Member[]): Union {
    if (members.some(({ source }) => source.text !== this.source.text)) {
      throw new WeirError(
        "Under { subjects: 'topic' }, a oneOf() of Protobuf takes the messages of one file. For those of several, " +
          'declare the topic with a message that has them in a oneof.',
      )
    }
    return {
      source: this.source,
      write: (member, value, out, ids) => members[member]!.write(value, out, ids),
    }
  }
}

/** Leaves `reader` at the message's first field. */
function writtenMessage(writers: WriterSchemas, bytes: Buffer, start: number, end: number): Message {
  const id = readFrame('Protobuf', bytes, start, end)
  const { messages } = writers.parsed(id, PROTOBUF)
  const body = start + FRAME_SIZE
  reader.open(bytes, body, end)
  const indexed = body < end ? messages.get(indexesOf(end - body)) : undefined
  if (indexed) return indexed
  // @kafkajs/confluent-schema-registry writes no indexes, and by default the file's first message.
  reader.position = body
  const bare = body === end || bytes[body]! >= LEAST_TAG
  const meant = bare && messages.get('0')
  if (meant) return meant
  throw new BadRecord(`the record's message indexes name no message of schema ${id}`)
}

function indexesOf(size: number): string {
  try {
    const count = reader.varint()
    if (count === 0) return '0'
    if (count < 0 || count > Math.min(size, MAX_INDEXES)) return ''
    return Array.from({ length: count }, () => reader.varint()).join()
  } catch {
    return ''
  }
}

/** Empty if records of `written` can be read as `own`. Its package may have changed. */
function mismatch(written: Message, own: Message): string {
  if (written.name.split('.').at(-1) !== own.name.split('.').at(-1))
    return `the record is a ${written.name}, not a ${own.name}. For several types on one topic, use oneOf()`
  const [conflict] = protobufConflicts(written, own)
  if (!conflict) return ''
  if (conflict.kind === 'field')
    return `${conflict.path} is required, but the record's schema does not have it`
  return `${conflict.path} is ${conflict.read}, but its number is ${conflict.written} in the record's schema`
}

/** The stack can fill before the limit is reached. */
function withinStack<T>(work: () => T): T {
  try {
    return work()
  } catch (error) {
    throw error instanceof RangeError ? tooDeep() : error
  }
}

/** `trail` ends with the file's name, after those of the files that import it. */
function sourceOf(files: ProtobufDefinition['files'], trail: readonly string[]): Source {
  const text = files[trail.at(-1)!]!
  const uses = importsOf(text)
    .filter((name) => !BUILT_IN.test(name))
    .map((name) => {
      if (!Object.hasOwn(files, name)) throw new Error(`it imports ${name}, which is not in schemas/`)
      if (trail.includes(name)) throw new Error(`${name} imports itself`)
      return { ...sourceOf(files, [...trail, name]), name }
    })
  return { type: 'PROTOBUF', text, uses }
}
