import { BadRecord } from '../base/errors.js'

export const NO_BYTES: Buffer = Buffer.alloc(0)

/** Reads zigzag varints from `bytes`, between `position` and `end`. */
export class ByteReader {
  bytes = NO_BYTES
  position = 0
  end = 0

  /** `lasting` says that nothing will overwrite the bytes it is given, so that what is read may refer to them. */
  constructor(readonly lasting = false) {}

  /** A lasting reader of a copy of all that `other` has left. */
  static ofRest(other: ByteReader): ByteReader {
    const start = other.skip(other.end - other.position)
    return new ByteReader(true).open(Buffer.from(other.bytes.subarray(start, other.end)))
  }

  open(bytes: Buffer, start = 0, end = bytes.length): this {
    this.bytes = bytes
    this.position = start
    this.end = end
    return this
  }

  /** Exact for safe integers. A larger value gives a result that is not a safe integer. */
  varint(): number {
    const at = this.position
    const byte = at < this.end ? this.bytes[at]! : 0x80
    if (byte > 0x7f) return this.longVarint()
    this.position = at + 1
    return (byte >> 1) ^ -(byte & 1)
  }

  /** Moves past `count` bytes and returns where they start. */
  skip(count: number): number {
    const start = this.position
    if (count < 0 || start + count > this.end) throw cutShort()
    this.position = start + count
    return start
  }

  private longVarint(): number {
    const { bytes, end } = this
    let at = this.position
    if (at >= end) throw cutShort()
    let byte = bytes[at++]!
    const negative = byte & 1
    let magnitude = (byte & 0x7f) >> 1
    // Small numbers stay integers, which is faster.
    for (let shift = 6; shift < 27 && byte > 0x7f && at < end; shift += 7)
      magnitude |= ((byte = bytes[at++]!) & 0x7f) << shift
    if (byte <= 0x7f) {
      this.position = at
      return magnitude ^ -negative
    }
    for (let scale = 2 ** 27; byte > 0x7f; scale *= 128) {
      if (at >= end) throw cutShort()
      if (scale > 2 ** 62) throw new BadRecord('a number is longer than 10 bytes')
      byte = bytes[at++]!
      magnitude += (byte & 0x7f) * scale
    }
    this.position = at
    return negative ? -magnitude - 1 : magnitude
  }
}

function cutShort(): BadRecord {
  return new BadRecord('the bytes end before the data does')
}
