import { ByteWriter } from '../records/byte-writer.js'
import { murmur2 } from '../records/partitioner.js'

/** The key in hand, as bytes and Java's hash. One encoding serves routing and every operator's look-up. */
export class EncodedKey {
  readonly encoded = new ByteWriter()
  hash = murmur2(this.encoded.bytes, 0, 0)
  /** Goes up whenever the key changes. */
  serial = 0
  private text: string | undefined = ''

  set(text: string): this {
    if (text === this.text) return this
    this.text = text
    this.encoded.length = 0
    this.encoded.text(text)
    return this.changed()
  }

  setBytes(source: DataView, start: number, end: number): this {
    this.text = undefined
    this.encoded.length = 0
    this.encoded.copy(source, start, end)
    return this.changed()
  }

  private changed(): this {
    this.hash = murmur2(this.encoded.bytes, 0, this.encoded.length)
    this.serial = (this.serial + 1) & 0x3fffffff
    return this
  }
}
