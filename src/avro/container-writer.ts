// Avro's object container files: a header with the schema, then blocks of values, each followed by a marker.
import { randomBytes } from 'node:crypto'
import { deflateRawSync } from 'node:zlib'
import { ByteWriter } from '../records/byte-writer.js'
import { writeField, writeText } from '../records/fields.js'
import { writerOf, type Writer } from './encode.js'
import { stringifyJson } from './json-text.js'
import { parseType } from './parse-type.js'
import { WriteTap } from './taps.js'

export const CONTAINER_MAGIC = Buffer.from('Obj\x01', 'latin1')
export const MARKER_BYTES = 16
const BLOCK_BYTES = 256 * 1024

/** Compresses with deflate, which every reader of Avro must know. */
export class ContainerWriter {
  private readonly write: Writer
  private readonly marker = randomBytes(MARKER_BYTES)
  private readonly out = new ByteWriter()
  private readonly tap = new WriteTap(new ByteWriter())
  private count = 0

  constructor(definition: unknown) {
    const { out } = this
    const metadata = ['avro.schema', stringifyJson(definition), 'avro.codec', 'deflate']
    this.write = writerOf(parseType(definition))
    out.append(CONTAINER_MAGIC)
    out.varint(metadata.length / 2)
    for (const text of metadata) writeText(out, text)
    out.varint(0)
    out.append(this.marker)
  }

  /** The value must be valid. */
  add(value: unknown): void {
    const { tap } = this
    this.write(tap, value)
    this.count++
    if (tap.out.length >= BLOCK_BYTES) this.endBlock()
  }

  /** The file's next bytes, with everything that was added. */
  take(): Buffer {
    this.endBlock()
    const bytes = Buffer.from(this.out.written())
    this.out.length = 0
    return bytes
  }

  private endBlock(): void {
    const { out, tap } = this
    if (this.count === 0) return
    out.varint(this.count)
    writeField(out, deflateRawSync(tap.out.written(), { level: 3 }))
    out.append(this.marker)
    tap.out.length = this.count = 0
  }
}
