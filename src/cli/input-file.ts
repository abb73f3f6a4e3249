import { open } from 'node:fs/promises'
import { addAbortSignal, type Readable } from 'node:stream'
import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { printable } from './output.js'

export const LONGEST_PROBLEM = 500

/** A file that was named on the command line, or standard input. */
export class InputFile {
  private bytesRead = 0

  static async open(file: string | undefined): Promise<InputFile> {
    if (file === undefined || file === '-') {
      if (process.stdin.isTTY) log.info('Reading JSON Lines from the keyboard. End them with Ctrl-D.')
      return new InputFile('standard input', process.stdin, 0)
    }
    try {
      const handle = await open(file)
      const { size } = await handle.stat()
      return new InputFile(file, handle.createReadStream(), size)
    } catch (error) {
      throw unreadable(file, error)
    }
  }

  private constructor(
    readonly name: string,
    private readonly stream: Readable,
    /** Zero for a pipe. */
    private readonly size: number,
  ) {}

  /** How much has been read, if the size is known. */
  get percent(): number | undefined {
    return this.size > 0 ? Math.floor((100 * this.bytesRead) / this.size) : undefined
  }

  async *bytes(signal: AbortSignal): AsyncGenerator<Buffer> {
    try {
      for await (const piece of addAbortSignal(signal, this.stream) as AsyncIterable<Buffer>) {
        this.bytesRead += piece.length
        yield piece
      }
    } catch (error) {
      signal.throwIfAborted()
      throw unreadable(this.name, error)
    }
  }

  close(): void {
    this.stream.destroy()
  }
}

export function unreadable(name: string, error: unknown): WeirError {
  return new WeirError(printable(`Cannot read ${name}: ${messageOf(error).slice(0, LONGEST_PROBLEM)}.`))
}
