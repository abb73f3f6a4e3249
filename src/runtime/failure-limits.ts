import { Fatal, messageOf } from '../base/errors.js'
import { userFrames } from '../base/stack.js'
import type { Job } from '../declarations/job.js'

const WINDOW = 1000

/**
 * Stops a job whose failures look like a bad deploy, before it empties its topics into dead letters. Keys are
 * counted and not messages, so that one poisonous key never stops the others.
 */
export class FailureLimits {
  private readonly run = new Set<string>()
  private readonly inWindow = new Set<string>()
  private passes = 0

  constructor(private readonly limits: Job['stopAfter']) {}

  passed(count: number): void {
    if (count <= 0) return
    if (this.run.size > 0) this.run.clear()
    if ((this.passes += count) + this.inWindow.size < WINDOW) return
    this.passes = 0
    if (this.inWindow.size > 0) this.inWindow.clear()
  }

  failed(key: string, error: unknown): void {
    const { inARow, share } = this.limits
    if (inARow < Infinity && this.run.add(key).size >= inARow) throw tooMany(`${inARow} keys in a row`, error)
    const failures = this.inWindow.add(key).size
    if (failures > share * WINDOW)
      throw tooMany(`${failures} of the last ${failures + this.passes} messages`, error)
    if (failures + this.passes < WINDOW) return
    this.passes = 0
    this.inWindow.clear()
  }
}

function tooMany(what: string, error: unknown): Fatal {
  const [place = ''] = userFrames(error)
  return new Fatal(
    `${what} failed, which looks like a fault in the job and not in the data. The last error: ` +
      `${messageOf(error)} ${place}`.trim() +
      '\nNothing is lost. Fix the job and start it again, or raise its stopAfter option to dead-letter them all.',
  )
}
