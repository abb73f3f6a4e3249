import type { JobStatus, MemberStatus } from '../admin/status/index.js'

const UNKNOWN = '-'
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const

type Column = readonly [title: string, cell: (status: JobStatus) => string, align?: 'left']

const COLUMNS: readonly Column[] = [
  ['JOB', ({ job }) => job, 'left'],
  ['REGION', ({ region }) => region ?? UNKNOWN, 'left'],
  ['STATE', ({ state }) => state, 'left'],
  ['LAG', ({ lag }) => countText(lag?.records, lag?.exact)],
  ['BEHIND', ({ lag }) => (lag?.records ? spanText(lag.ms) : UNKNOWN)],
  ['RATE/S', ({ rate }) => countText(rate !== null && rate >= 10 ? Math.round(rate) : rate)],
  ['PARKED', ({ parked }) => countText(parked?.count)],
  ['OLDEST', ({ parked }) => spanText(parked?.oldestMs)],
  ['QUEUED', ({ queued }) => countText(queued)],
  ['DEAD', ({ deadLetters }) => countText(deadLetters?.count, deadLetters?.exact)],
  [
    'EXPIRES',
    ({ expiresInMs }) => (expiresInMs !== null && expiresInMs <= 0 ? 'now' : spanText(expiresInMs)),
  ],
]

/** A table with a row for each job and region, and below it what does not fit in one. */
export function statusLines(statuses: readonly JobStatus[], withInputs: boolean): string[] {
  const regional = statuses.some(({ region }) => region !== null)
  const columns = COLUMNS.filter(([title]) => regional || title !== 'REGION').map(([title, cell, align]) => {
    const cells = [title, ...statuses.map(cell)]
    const width = Math.max(...cells.map(({ length }) => length))
    return cells.map((text) => (align ? text.padEnd(width) : text.padStart(width)))
  })
  const table = columns[0]!.map((_, row) => columns.map((cells) => cells[row]).join('  '))
  const details = statuses.flatMap((status) => {
    const lines = detailsOf(status, withInputs).map((line) => `  ${line}`)
    const title = status.region === null ? status.job : `${status.job} in ${status.region}`
    return lines.length > 0 ? ['', title, ...lines] : []
  })
  return [...table, ...details]
}

function detailsOf({ members, restore, rewind, inputs, problems }: JobStatus, withInputs: boolean): string[] {
  const lines = members.map(memberText)
  if (rewind) lines.push(`Rewinding to ${rewind.to}: ${rewind.done} of ${rewind.total} tasks done`)
  if (restore) {
    const { tasks, done, total } = restore
    const progress = total > 0 ? `: ${Math.floor((100 * done) / total)}% of ${countText(total)} offsets` : ''
    lines.push(`Restoring ${tasksText(tasks)}${progress}`)
  }
  for (const { topic, lag, expiresInMs, uncommitted } of withInputs ? inputs : []) {
    const facts = [
      lag.records > 0 && `${countText(lag.records, lag.exact)} unread, the oldest for ${spanText(lag.ms)}`,
      expiresInMs !== null && expiresInMs > 0 && `${spanText(expiresInMs)} of retention left`,
      uncommitted > 0 && `${countText(uncommitted)} offsets wait for an open transaction`,
    ].filter(Boolean)
    if (facts.length > 0) lines.push(`${topic}: ${facts.join('; ')}`)
  }
  return [...lines, ...problems.map(({ text }) => `! ${text}`)]
}

function memberText({ host, pid, tasks }: MemberStatus): string {
  return `${host}${pid === null ? '' : ` (pid ${pid})`} has ${tasksText(tasks)}`
}

/** `tasks` ascend. Runs are shortened, as in `tasks 0-3, 7`. */
function tasksText(tasks: readonly number[]): string {
  const firsts = tasks.filter((task, at) => tasks[at - 1] !== task - 1)
  const lasts = tasks.filter((task, at) => tasks[at + 1] !== task + 1)
  const runs = firsts.map((first, at) => (first === lasts[at] ? first : `${first}-${lasts[at]}`))
  return tasks.length === 0 ? 'no tasks' : `task${tasks.length > 1 ? 's' : ''} ${runs.join(', ')}`
}

function countText(count: number | null | undefined, exact = true): string {
  // Not toLocaleString, whose first call takes longer than the rest of the table.
  return typeof count === 'number'
    ? (exact ? '' : '~') + String(count).replace(/\B(?=(\d{3})+$)/g, ',')
    : UNKNOWN
}

/** In its two largest units, as in `3h12m`. */
function spanText(ms: number | null | undefined): string {
  if (typeof ms !== 'number') return UNKNOWN
  if (ms < 1000) return '<1s'
  const seconds = Math.floor(ms / 1000)
  const at = UNITS.findIndex(([, size]) => seconds >= size)
  const [[unit, size], smaller] = [UNITS[at]!, UNITS[at + 1]]
  const rest = smaller ? Math.floor((seconds % size) / smaller[1]) : 0
  return `${Math.floor(seconds / size)}${unit}${rest > 0 ? rest + smaller![0] : ''}`
}
