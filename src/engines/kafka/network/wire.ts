import { readInt64, writeInt64 } from '../../../records/batch.js'
import { ByteWriter } from '../../../records/byte-writer.js'

export interface Api {
  readonly name: string
  readonly key: number
  readonly version: number
  /** How long the broker may hold this request on purpose. */
  readonly waitMs?: number
}

/** A request that Weir encodes itself. All use Kafka's flexible encoding. */
export interface OwnRequest<Reply> extends Api {
  write(out: WireWriter): void
  read(reply: WireReader): Reply
}

export class WireWriter {
  private readonly out = new ByteWriter()
  private readonly attached: [at: number, bytes: Buffer][] = []

  int8(value: number): this {
    this.out.byte(value)
    return this
  }

  int16(value: number): this {
    return this.fixed(2, (bytes, at) => bytes.writeInt16BE(value, at))
  }

  int32(value: number): this {
    return this.fixed(4, (bytes, at) => bytes.writeInt32BE(value, at))
  }

  int64(value: number): this {
    return this.fixed(8, (bytes, at) => writeInt64(bytes, at, value))
  }

  bigint(value: bigint): this {
    return this.fixed(8, (bytes, at) => bytes.writeBigInt64BE(value, at))
  }

  uuid(id: string): this {
    this.out.append(Buffer.from(id, 'base64url'))
    return this
  }

  /** The length of a string, array or run of bytes; -1 stands for null. */
  length(count: number): this {
    let rest = count + 1
    for (; rest > 0x7f; rest >>>= 7) this.int8((rest & 0x7f) | 0x80)
    return this.int8(rest)
  }

  string(value: string): this {
    this.length(Buffer.byteLength(value)).out.text(value)
    return this
  }

  int32s(values: readonly number[]): this {
    this.length(values.length)
    for (const value of values) this.int32(value)
    return this
  }

  structs<T>(items: readonly T[], write: (item: T) => unknown): this {
    this.length(items.length)
    for (const item of items) {
      write(item)
      this.noTags()
    }
    return this
  }

  noTags(): this {
    return this.int8(0)
  }

  /** Adds bytes that go to the socket from where they are, without a copy. */
  attach(bytes: Buffer): this {
    this.attached.push([this.out.length, bytes])
    return this
  }

  chunks(): Buffer[] {
    const written = this.out.written()
    const chunks: Buffer[] = []
    let start = 0
    for (const [at, bytes] of this.attached) {
      if (at > start) chunks.push(written.subarray(start, at))
      chunks.push(bytes)
      start = at
    }
    return [...chunks, written.subarray(start)]
  }

  private fixed(size: number, write: (bytes: Buffer, at: number) => unknown): this {
    this.out.reserve(size)
    write(this.out.bytes, this.out.length)
    this.out.length += size
    return this
  }
}

export class WireReader {
  /** How long a quota asks the client to hold back its next request. */
  throttleMs = 0
  private position = 0

  constructor(private readonly source: Buffer) {}

  /** Moves past `count` bytes and returns where they start. */
  skip(count: number): number {
    if (count < 0 || this.position + count > this.source.length) throw new RangeError('it is cut short')
    return (this.position += count) - count
  }

  int16(): number {
    return this.source.readInt16BE(this.skip(2))
  }

  int32(): number {
    return this.source.readInt32BE(this.skip(4))
  }

  int64(): number {
    return readInt64(this.source, this.skip(8))
  }

  bigint(): bigint {
    return this.source.readBigInt64BE(this.skip(8))
  }

  uuid(): string {
    return this.source.toString('base64url', this.skip(16), this.position)
  }

  throttle(): this {
    this.throttleMs = this.int32()
    return this
  }

  /** A view of the reply. Null reads as empty, here and in strings and arrays. */
  bytes(): Buffer {
    return this.source.subarray(this.skip(this.length()), this.position)
  }

  string(): string {
    return this.bytes().toString()
  }

  skipInt32s(): void {
    this.skip(4 * this.length())
  }

  structs<T>(read: () => T): T[] {
    const items: T[] = []
    for (let left = this.length(); left > 0; left--) {
      items.push(read())
      this.tags()
    }
    return items
  }

  tags(visit?: (tag: number, field: WireReader) => void): void {
    for (let left = this.unsigned(); left > 0; left--) {
      const tag = this.unsigned()
      const start = this.skip(this.unsigned())
      visit?.(tag, new WireReader(this.source.subarray(start, this.position)))
    }
  }

  private length(): number {
    return Math.max(this.unsigned() - 1, 0)
  }

  private unsigned(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.source[this.skip(1)]!
      value += (byte & 0x7f) * scale
      if (byte < 0x80) return value
    }
  }
}
