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
