import { WeirError } from '../base/errors.js'

/** Control characters, and those that break or reorder a line. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

/** Few enough that their text is garbage before the collector has to move it. */
const LINES_AT_ONCE = 200

/** Whoever read standard output has gone, as `head` does once it has enough. */
export class OutputClosed extends Error {}

/** Keeps text on one line and from steering a terminal. JSON means the same afterwards. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

// Each failure also reaches the callback of the write that met it.
process.stdout.on('error', () => {})

/** Resolves once standard output has taken the lines. */
export function print(lines: readonly string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    if (lines.length === 0) return resolve()
    process.stdout.write(`${lines.map(printable).join('\n')}\n`, (error?: NodeJS.ErrnoException | null) => {
      if (!error) resolve()
      else if (error.code === 'EPIPE' || error.code === 'ECONNRESET') reject(new OutputClosed())
      else reject(new WeirError(`Cannot write to standard output: ${error.message}`))
    })
  })
}

export async function printEach<T>(items: readonly T[], line: (item: T) => string): Promise<void> {
  for (let at = 0; at < items.length; at += LINES_AT_ONCE) {
    await print(items.slice(at, at + LINES_AT_ONCE).map((item) => line(item)))
  }
}

export function ignoreClosedOutput(error: unknown): void {
  if (!(error instanceof OutputClosed)) throw error
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}
