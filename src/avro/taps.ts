// Avro's primitives as bytes, exact and bounded, for the generated readers and writers to call.
import { BadRecord } from '../base/errors.js'
import { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { writeText } from '../records/fields.js'
import { textAt } from '../records/text.js'
import { MAX_ITEMS, MAX_STRING_BYTES } from '../values/limits.js'
import { isWellFormed } from '../values/plain.js'

/** How many more items than bytes a record may hold. Only nulls and empty records take no bytes. */
export const MAX_EMPTY_ITEMS = 1_000_000

export function tooManyItems(): BadRecord {
  return new BadRecord(`the record claims over ${MAX_EMPTY_ITEMS} more items than it has bytes`)
}

function count(tap: { items: number }, more: number): void {
  if ((tap.items += more) > MAX_ITEMS)
    throw new BadRecord(
      `the value's arrays and maps hold over ${MAX_ITEMS} items. Split it into several records`,
    )
}

function checkSize(size: number): number {
  if (size <= MAX_STRING_BYTES) return size
  throw new BadRecord(
    `a string or bytes passes the limit of ${MAX_STRING_BYTES / 2 ** 20} MB. Store it elsewhere`,
  )
}

export class ReadTap extends ByteReader {
  /** In the current value. */
  items = 0
  private itemsLeft = 0

  begin(bytes: Buffer, start: number, end: number): void {
    this.open(bytes, start, end)
    this.itemsLeft = end - start + MAX_EMPTY_ITEMS
  }

  readBoolean(): boolean {
    const byte = this.bytes[this.skip(1)]!
    if (byte > 1) throw new BadRecord(`a boolean is written as ${byte}`)
    return byte === 1
  }

  readInt(): number {
    const value = this.varint()
    if (value !== (value | 0)) throw new BadRecord('an int is larger than 32 bits')
    return value | 0
  }

  readLong(): number | bigint {
    const start = this.position
    const value = this.varint()
    return Number.isSafeInteger(value) ? value : this.bigLongFrom(start)
  }

  private bigLongFrom(start: number): bigint {
    let zigzag = 0n
    for (let at = this.position - 1; at >= start; at--)
      zigzag = (zigzag << 7n) | BigInt(this.bytes[at]! & 0x7f)
    if (zigzag >> 64n) throw new BadRecord('a long is larger than 64 bits')
    return (zigzag >> 1n) ^ -(zigzag & 1n)
  }

  readFloat(): number {
    return this.bytes.readFloatLE(this.skip(4))
  }

  readDouble(): number {
    return this.bytes.readDoubleLE(this.skip(8))
  }

  readFixed(size: number): Buffer {
    return Buffer.from(this.bytes.subarray(this.skip(size), this.position))
  }

  readSize(): number {
    const size = this.varint()
    // A size past the end is damage, which `skip` reports.
    return size > this.end - this.position ? size : checkSize(size)
  }

  readBytes(): Buffer {
    return this.readFixed(this.readSize())
  }

  readString(): string {
    const text = textAt(this.bytes, this.skip(this.readSize()), this.position)
    if (text === undefined) throw new BadRecord('a string is not valid UTF-8')
    return text
  }

  /** The number of items in the next block of an array or map; 0 after the last. */
  readBlock(): number {
    let items = this.varint()
    if (items < 0) {
      items = -items
      this.varint()
    }
    if ((this.itemsLeft -= items) < 0) throw tooManyItems()
    count(this, items)
    return items
  }

  skipBytes(): void {
    this.skip(this.varint())
  }
}

export class WriteTap {
  items = 0

  constructor(public out: ByteWriter) {}

  writeBoolean(value: boolean): void {
    this.out.byte(value ? 1 : 0)
  }

  writeLong(value: number | bigint): void {
    if (typeof value === 'number') this.out.varint(value)
    else this.writeBigLong(value)
  }

  private writeBigLong(value: bigint): void {
    let zigzag = (value << 1n) ^ (value >> 63n)
    for (; zigzag > 0x7fn; zigzag >>= 7n) this.out.byte(Number(zigzag & 0x7fn) | 0x80)
    this.out.byte(Number(zigzag))
  }

  writeFloat(value: number): void {
    this.out.reserve(4)
    this.out.view.setFloat32(this.out.length, value, true)
    this.out.length += 4
  }

  writeDouble(value: number): void {
    this.out.reserve(8)
    this.out.view.setFloat64(this.out.length, value, true)
    this.out.length += 8
  }

  writeBytes(value: Buffer): void {
    this.out.varint(checkSize(value.length))
    this.out.append(value)
  }

  writeString(value: string): void {
    checkSize(value.length)
    if (checkSize(writeText(this.out, value)) !== value.length && !isWellFormed(value))
      throw new Error('text holds half of a surrogate pair')
  }

  /** Starts the only block of an array or map, unless it is empty. */
  writeBlock(items: number): void {
    count(this, items)
    if (items > 0) this.out.varint(items)
  }
}
