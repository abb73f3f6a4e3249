const SHORT_BYTES = 256
/** Between these sizes, room that is not yet written takes no memory, and each copy does until it is collected. */
const LEAPING_BYTES = { least: 2 ** 17, most: 2 ** 25 }

/** A growable buffer, tuned for many short writes. `bytes` and `view` are replaced when it grows. */
export class ByteWriter {
  bytes: Buffer
  view: DataView
  length = 0
  /** What `written` has given, by length, as a scratch writer is asked for the same few again and again. */
  private shortViews: (Buffer | undefined)[] | undefined = undefined

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity)
    this.view = viewOf(this.bytes)
  }

  /** Makes room for `extra` more bytes. */
  reserve(extra: number): void {
    if (this.length + extra > this.bytes.length) this.grow(this.length + extra)
  }

  byte(value: number): void {
    this.reserve(1)
    this.bytes[this.length++] = value
  }

  /** Writes a safe integer as a zigzag varint, the form that Kafka's records and Avro share. */
  varint(value: number): void {
    if (value >= -64 && value < 64) this.byte((value << 1) ^ (value >> 31))
    else this.longVarint(value)
  }

  private longVarint(value: number): void {
    this.reserve(10)
    const { bytes } = this
    let at = this.length
    // The sign is split off first, since doubling a large number would round it.
    const magnitude = value < 0 ? -value - 1 : value
    let byte = ((magnitude & 63) << 1) | (value < 0 ? 1 : 0)
    let rest = magnitude < 0x80000000 ? magnitude >>> 6 : Math.floor(magnitude / 64)
    while (rest > 0) {
      bytes[at++] = byte | 0x80
      byte = rest & 0x7f
      rest = rest < 0x80000000 ? rest >>> 7 : Math.floor(rest / 128)
    }
    bytes[at++] = byte
    this.length = at
  }

  /** Writes text as UTF-8, with no length before it. */
  text(value: string): void {
    const count = value.length
    this.reserve(count * 3)
    const { bytes, length } = this
    let done = 0
    // A native call costs more than copying short ASCII text by hand.
    if (count <= 64) {
      for (let code; done < count && (code = value.charCodeAt(done)) < 0x80; done++)
        bytes[length + done] = code
    }
    this.length = length + (done === count ? count : bytes.write(value, length))
  }

  append(source: Uint8Array): void {
    this.reserve(source.length)
    this.bytes.set(source, this.length)
    this.length += source.length
  }

  copy(source: DataView, start: number, end: number): void {
    this.reserve(end - start)
    copyBytes(source, start, end, this.view, this.length)
    this.length += end - start
  }

  /** What was written, without copying it. */
  written(): Buffer {
    const { bytes, length } = this
    if (length >= SHORT_BYTES) return bytes.subarray(0, length)
    return ((this.shortViews ??= [])[length] ??= bytes.subarray(0, length))
  }

  private grow(needed: number): void {
    const { length } = this.bytes
    const factor = length >= LEAPING_BYTES.least && length < LEAPING_BYTES.most ? 4 : 2
    const larger = Buffer.allocUnsafeSlow(Math.max(needed, length * factor))
    this.bytes.copy(larger, 0, 0, this.length)
    this.bytes = larger
    this.view = viewOf(larger)
    this.shortViews = undefined
  }
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
}

/** Copies between ranges that do not overlap. Short ranges go by words, which beats a native call. */
export function copyBytes(source: DataView, start: number, end: number, target: DataView, at: number): void {
  if (end - start > 256) {
    const range = new Uint8Array(source.buffer, source.byteOffset + start, end - start)
    new Uint8Array(target.buffer, target.byteOffset + at, end - start).set(range)
    return
  }
  for (; start + 4 <= end; start += 4, at += 4) target.setInt32(at, source.getInt32(start, true), true)
  for (; start < end; start++, at++) target.setUint8(at, source.getUint8(start))
}

/** The number of bytes that `varint` writes for a 32-bit value. */
export function varintSize(value: number): number {
  return ((38 - Math.clz32(((value << 1) ^ (value >> 31)) | 1)) / 7) | 0
}
