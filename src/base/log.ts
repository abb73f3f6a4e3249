import { writeSync } from 'node:fs'

// Straight to the descriptor: a worker thread's process.stderr loses its last lines when the thread ends.
function write(line: string): void {
  try {
    writeSync(2, `${line}\n`)
  } catch {
    // A closed or full pipe must not stop a job.
  }
}

export const log = {
  info: (message: string): void => write(`weir: ${message}`),
  warn: (message: string): void => write(`weir: warning: ${message}`),
  error: (message: string): void => write(`weir: error: ${message}`),
}

const RARELY_MS = 30_000
const warnedAt = new Map<string, number>()

/** For trouble that goes on: one warning about each `subject` every half minute. */
export function warnRarely(message: string, subject = message): void {
  const now = Date.now()
  for (const [known, at] of warnedAt) if (now - at > RARELY_MS) warnedAt.delete(known)
  if (warnedAt.has(subject)) return
  warnedAt.set(subject, now)
  log.warn(message)
}
