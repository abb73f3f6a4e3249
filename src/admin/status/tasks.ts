// What the tasks' notes and the group's members say together.
import { RATE_WINDOW_MS, REPORT_FORMAT, type Note, type Report } from '../../history/records.js'
import type { MemberInfo } from '../../ports/engine.js'
import { least, sum } from './glance.js'
import type { JobStatus, MemberStatus } from './shape.js'

/** A busy task commits at least once a second. */
const FRESH_MS = 2000

export interface TaskFacts {
  readonly task: number
  readonly note: Note | undefined
  readonly owner: MemberInfo | undefined
}

function reportOf({ note }: TaskFacts): Report | undefined {
  return note?.report?.format === REPORT_FORMAT ? note.report : undefined
}

export function memberStatus(member: MemberInfo, tasks: readonly TaskFacts[]): MemberStatus {
  const own = tasks.filter(({ owner }) => owner === member)
  // A broker knows only the address that a member connects from.
  const report = tasks.map(reportOf).find((report) => report?.memberId === member.memberId)
  return {
    host: report?.host ?? member.host,
    pid: report?.pid ?? null,
    instanceId: member.instanceId,
    tasks: own.map(({ task }) => task),
  }
}

/** A task commits as soon as it is restored, so until then its note is from an earlier owner. */
export function restoreOf(tasks: readonly TaskFacts[]): JobStatus['restore'] {
  const restoring = tasks.filter((facts) => {
    const { note, owner } = facts
    const writer = reportOf(facts)?.memberId
    return owner && (!note || note.restore || (writer !== undefined && writer !== owner.memberId))
  })
  if (restoring.length === 0) return null
  const told = restoring.flatMap(({ note }) => note?.restore ?? [])
  return {
    tasks: restoring.map(({ task }) => task),
    done: sum(told.map(({ done }) => done)),
    total: sum(told.map(({ total }) => total)),
  }
}

export function figuresOf(
  tasks: readonly TaskFacts[],
  now: number,
): Pick<JobStatus, 'rate' | 'parked' | 'queued'> {
  const reports = tasks.flatMap((facts) => reportOf(facts) ?? [])
  const owned = tasks.filter(({ owner }) => owner)
  const rates = owned.map((facts) => rateOf(facts, now))
  const rate = rates.every((rate) => rate !== undefined) ? Math.round(sum(rates) * 10) / 10 : null
  // A sum over some of the tasks would pass for the whole.
  if (reports.length < tasks.length) return { rate, parked: null, queued: null }
  const since = least(reports.map(({ parkedSince }) => parkedSince))
  return {
    rate,
    parked: {
      count: sum(reports.map(({ parked }) => parked)),
      oldestMs: since === null ? null : Math.max(now - since, 0),
    },
    queued: sum(reports.map(({ queued }) => queued)),
  }
}

/** A task with nothing to read does not commit, so its last rate fades as its window empties. */
function rateOf(facts: TaskFacts, now: number): number | undefined {
  const report = reportOf(facts)
  if (!report) return facts.note && !facts.note.restore ? undefined : 0
  if (report.memberId !== facts.owner?.memberId) return 0
  const left = (report.at + RATE_WINDOW_MS - now) / (RATE_WINDOW_MS - FRESH_MS)
  return report.rate * Math.min(Math.max(left, 0), 1)
}
