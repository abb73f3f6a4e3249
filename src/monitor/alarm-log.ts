import type { JobStatus, Problem } from '../admin/status/index.js'
import { log } from '../base/log.js'
import { ALARMS } from '../declarations/bounds.js'

const REPEAT_EVERY_MS = 600_000
/** An `error` means that the alarms cannot be checked. */
const LOGGED: readonly Problem['kind'][] = [...ALARMS, 'error']

/** Warns when an alarm is raised and now and then while it lasts, and says when it is over. */
export class AlarmLog {
  private readonly warnedAt = new Map<string, number>()

  consider({ job, at, state, problems }: JobStatus): void {
    for (const kind of LOGGED) {
      const key = `${kind} ${job}`
      const raised = problems.filter((problem) => problem.kind === kind)
      if (raised.length === 0) {
        if (state !== 'unknown' && this.warnedAt.delete(key))
          log.info(`${job}: the ${kind} alarm is over`, job)
      } else if (at - (this.warnedAt.get(key) ?? -Infinity) >= REPEAT_EVERY_MS) {
        this.warnedAt.set(key, at)
        for (const { text } of raised) log.warn(`${job}: ${kind} alarm. ${text}`, job)
      }
    }
  }
}
