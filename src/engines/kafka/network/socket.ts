import net from 'node:net'
import tls from 'node:tls'
import type { Address, KafkaSettings } from '../settings.js'

/** Below what a TLS alert or an HTTP reply gives when its first bytes are read as a size. */
const MAX_FRAME_BYTES = 256 * 2 ** 20

export class NotKafka extends Error {
  readonly isTls: boolean

  constructor(size: number) {
    super('its reply is not in the Kafka protocol')
    this.isTls = size >>> 16 === 0x1503
  }
}

/** Cuts a stream into size-prefixed frames. All but the start of a large one is read straight into place. */
export class FrameReader {
  private readonly scratch = Buffer.allocUnsafeSlow(16 * 1024)
  private readonly prefix = Buffer.alloc(4)
  private target = this.prefix
  private filled = 0

  constructor(private readonly onFrame: (frame: Buffer) => void) {}

  /** Where the next read should go. */
  space(): Buffer {
    return this.target === this.prefix ? this.scratch : this.target.subarray(this.filled)
  }

  /** Takes note of `count` bytes that were read into the last `space`. */
  received(count: number): void {
    if (this.target !== this.prefix) return this.advance(count)
    for (let at = 0; at < count;) {
      const copied = this.scratch.copy(this.target, this.filled, at, count)
      at += copied
      this.advance(copied)
    }
  }

  private advance(count: number): void {
    const { target, prefix } = this
    this.filled += count
    if (this.filled < target.length) return
    this.filled = 0
    if (target === prefix) {
      const size = prefix.readUInt32BE()
      if (size < 4 || size > MAX_FRAME_BYTES) throw new NotKafka(size)
      this.target = Buffer.allocUnsafe(size)
    } else {
      this.target = prefix
      this.onFrame(target)
    }
  }
}

export interface SocketListener {
  connected(): void
  /** Some bytes came. */
  heard(): void
  frame(frame: Buffer): void
  /** May be called more than once. */
  ended(error?: unknown): void
}

export function dial(
  { host, port }: Address,
  ssl: KafkaSettings['ssl'],
  listener: SocketListener,
): net.Socket {
  const frames = new FrameReader((frame) => listener.frame(frame))
  const onread: net.OnReadOpts = {
    buffer: () => frames.space(),
    callback(count) {
      try {
        listener.heard()
        frames.received(count)
        return true
      } catch (error) {
        listener.ended(error)
        return false
      }
    },
  }
  const options = { host, port, onread }
  const servername = net.isIP(host) ? undefined : host
  const socket = ssl
    ? tls.connect({ servername, ...(ssl === true ? {} : ssl), ...options }, () => listener.connected())
    : net.connect(options, () => listener.connected())
  return socket
    .setNoDelay(true)
    .setKeepAlive(true, 60_000)
    .on('error', (error) => listener.ended(error))
    .on('end', () => listener.ended())
}
