import { writeSync } from 'node:fs'
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads'

const JSON_LOGS = 'weir.jsonLogs'
const PREFIXES = { info: 'weir:', warn: 'weir: warning:', error: 'weir: error:' }

/** Makes each message a line of JSON, in this thread and those that it starts from now on. */
export function logAsJson(): void {
  setEnvironmentData(JSON_LOGS, true)
}

/** The job whose task this thread is running, to which a message belongs unless it names another. */
export const running: { job: string | undefined } = { job: undefined }

function writer(level: keyof typeof PREFIXES) {
  return (message: string, job = running.job): void => {
    const line = getEnvironmentData(JSON_LOGS)
      ? JSON.stringify({ time: new Date(), level, job, message })
      : `${PREFIXES[level]} ${message}`
    try {
      // Straight to the descriptor: a worker thread's process.stderr loses its last lines when the thread ends.
      writeSync(2, `${line}\n`)
    } catch {
      // A closed or full pipe must not stop a job.
    }
  }
}

export const log = { info: writer('info'), warn: writer('warn'), error: writer('error') }

const RARELY_MS = 30_000
const warnedAt = new Map<string, number>()

/** For trouble that goes on: one warning about each `subject` of a job every half minute. */
export function warnRarely(message: string, subject = message, job = running.job): void {
  const now = Date.now()
  const key = `${job} ${subject}`
  for (const [known, at] of warnedAt) if (now - at > RARELY_MS) warnedAt.delete(known)
  if (warnedAt.has(key)) return
  warnedAt.set(key, now)
  log.warn(message, job)
}
