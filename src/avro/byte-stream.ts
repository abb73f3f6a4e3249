/** Hands out a stream's bytes in pieces of the size asked for. At its end they are shorter. */
export class ByteStream {
  private held: Buffer = Buffer.alloc(0)

  constructor(private readonly source: AsyncIterator<Buffer>) {}

  async peek(size: number): Promise<Buffer> {
    const pieces = [this.held]
    for (let length = this.held.length; length < size; length += pieces.at(-1)!.length) {
      const next = await this.source.next()
      if (next.done) break
      pieces.push(next.value)
    }
    if (pieces.length > 1) this.held = Buffer.concat(pieces)
    return this.held.subarray(0, size)
  }

  async take(size: number): Promise<Buffer> {
    const bytes = await this.peek(size)
    this.held = this.held.subarray(bytes.length)
    return bytes
  }

  /** All that has not been taken, as it comes. */
  async *rest(): AsyncGenerator<Buffer> {
    while ((await this.peek(1)).length > 0) yield await this.take(this.held.length)
  }
}
