/** Seeded random numbers: MurmurHash3's finalizer over a counter, so no word repeats within 2^32 draws. */
export class Random {
  readonly #bytes = Buffer.alloc(8)

  constructor(private counter: number) {}

  /** A whole number from 0 to `limit` - 1. */
  below(limit: number): number {
    return Math.floor((this.#word() / 2 ** 32) * limit)
  }

  percent(chance: number): boolean {
    return this.below(100) < chance
  }

  /** Sixteen hexadecimal digits, never the same twice. */
  id(): string {
    this.#bytes.writeUInt32BE(this.#word(), 0)
    this.#bytes.writeUInt32BE(this.#word(), 4)
    return this.#bytes.toString('hex')
  }

  #word(): number {
    let bits = (this.counter = (this.counter + 0x9e3779b9) | 0)
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b)
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35)
    return (bits ^ (bits >>> 16)) >>> 0
  }
}
