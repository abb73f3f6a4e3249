import { randomUUID } from 'node:crypto'
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf, WeirError } from '../base/errors.js'

/** Keeps buffers in a temporary file that has no name, so that nothing is left however the process ends. */
export class Spool {
  private file: number | undefined
  private length = 0

  /** Returns a function that reads the bytes back. */
  keep(bytes: Buffer): () => Buffer {
    const [position, length] = [this.length, bytes.length]
    try {
      writeFileSync((this.file ??= createFile()), bytes)
    } catch (error) {
      throw new WeirError(
        `Cannot hold the checked records in ${tmpdir()}: ${messageOf(error)}. Set TMPDIR to a folder with room.`,
      )
    }
    this.length += length
    return this.reader(position, length)
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file)
    this.file = undefined
  }

  /** Apart from `keep`, so that the closure cannot hold on to the bytes. */
  private reader(position: number, length: number): () => Buffer {
    return () => {
      const bytes = Buffer.allocUnsafe(length)
      if (readSync(this.file!, bytes, 0, length, position) === length) return bytes
      throw new WeirError(`A temporary file in ${tmpdir()} was cut short.`)
    }
  }
}

function createFile(): number {
  const path = join(tmpdir(), `weir-${randomUUID()}`)
  const file = openSync(path, 'wx+', 0o600)
  unlinkSync(path)
  return file
}
