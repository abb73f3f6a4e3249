// avsc's types read and write through a "tap". These two stand in for its own: exact, bounded and faster.
import { BadRecord } from '../base/errors.js'
import { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { readText, writeText } from '../records/fields.js'

/** How deep arrays, maps and unions may nest in one value. */
export const MAX_DEPTH = 1000
/** How many more items than bytes a record may hold. Only nulls and empty records take no bytes. */
export const MAX_EMPTY_ITEMS = 1_000_000

export function tooDeep(): BadRecord {
  return new BadRecord(`the value is nested more than ${MAX_DEPTH} levels deep, or contains itself`)
}

export function tooManyItems(): BadRecord {
  return new BadRecord(`the record claims over ${MAX_EMPTY_ITEMS} more items than it has bytes`)
}

export function descend(tap: { depth: number }): void {
  if (++tap.depth > MAX_DEPTH) throw tooDeep()
}

export class ReadTap extends ByteReader {
  depth = 0
  private itemsLeft = 0

  begin(bytes: Buffer, start: number, end: number): void {
    this.open(bytes, start, end)
    this.depth = 0
    this.itemsLeft = end - start + MAX_EMPTY_ITEMS
  }

  get pos(): number {
    return this.position
  }

  set pos(position: number) {
    this.position = position
  }

  readBoolean(): boolean {
    const byte = this.bytes[this.skip(1)]!
    if (byte > 1) throw new BadRecord(`a boolean is written as ${byte}`)
    return byte === 1
  }

  /** For counts and indexes. Inexact beyond the safe range. */
  readLong(): number {
    return this.varint()
  }

  readInt(): number {
    const value = this.readLong()
    if (value !== (value | 0)) throw new BadRecord('an int is larger than 32 bits')
    return value | 0
  }

  readExactLong(): number | bigint {
    const start = this.position
    const value = this.readLong()
    if (Number.isSafeInteger(value)) return value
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

  readBytes(): Buffer {
    return this.readFixed(this.readLong())
  }

  readString(): string {
    return readText(this)
  }

  /** The number of items in the next block of an array or map; 0 after the last. */
  readBlock(): number {
    let count = this.readLong()
    if (count < 0) {
      count = -count
      this.readLong()
    }
    if ((this.itemsLeft -= count) < 0) throw tooManyItems()
    return count
  }

  skipBoolean = () => this.skip(1)
  skipInt = () => this.varint()
  skipLong = this.skipInt
  skipFloat = () => this.skip(4)
  skipDouble = () => this.skip(8)
  skipFixed = (size: number) => this.skip(size)
  skipBytes = () => this.skip(this.readLong())
  skipString = this.skipBytes
}

/** Half a surrogate pair has no UTF-8 form, and would be written as another character. */
export function isWellFormed(text: string): boolean {
  return !/\p{Surrogate}/u.test(text)
}

export class WriteTap {
  depth = 0
  items = 0

  constructor(public out: ByteWriter) {}

  writeBoolean(value: boolean): void {
    this.out.byte(value ? 1 : 0)
  }

  writeInt(value: number): void {
    this.out.varint(value)
  }

  writeLong(value: number): void {
    this.out.varint(value)
  }

  writeBigLong(value: bigint): void {
    let zigzag = (value << 1n) ^ (value >> 63n)
    for (; zigzag > 0x7fn; zigzag >>= 7n) this.out.byte(Number(zigzag & 0x7fn) | 0x80)
    this.out.byte(Number(zigzag))
  }

  writeFloat(value: number): void {
    this.out.reserve(4)
    this.out.length = this.out.bytes.writeFloatLE(value, this.out.length)
  }

  writeDouble(value: number): void {
    this.out.reserve(8)
    this.out.length = this.out.bytes.writeDoubleLE(value, this.out.length)
  }

  writeFixed(value: Buffer): void {
    this.out.append(value)
  }

  writeBytes(value: Buffer): void {
    this.out.varint(value.length)
    this.out.append(value)
  }

  /** avsc keeps each encoded default as Latin-1 text. */
  writeBinary(encoded: string): void {
    for (let i = 0; i < encoded.length; i++) this.out.byte(encoded.charCodeAt(i))
  }

  writeString(value: string): void {
    if (writeText(this.out, value) !== value.length && !isWellFormed(value)) {
      throw new Error('text holds half of a surrogate pair')
    }
  }
}
