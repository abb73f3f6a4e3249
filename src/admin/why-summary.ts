import type { Explanation, KeyFact } from './why.js'

const WAITING: readonly KeyFact['kind'][] = ['parked', 'join', 'queued', 'call', 'retry']

export function isWaiting({ kind }: KeyFact): boolean {
  return WAITING.includes(kind)
}

/** How a key stands in a job, in a line or two for a person. */
export function summaryOf(job: string, key: string, found: Explanation): string[] {
  const { task, facts, deadLetterCount, unread } = found
  const quoted = JSON.stringify(key)
  if (task === null) return [`${job} has never run, so it knows nothing of the key ${quoted}.`]
  const waiting = facts.filter(isWaiting).length
  const verdict =
    facts.length + deadLetterCount === 0
      ? 'The job knows nothing of it: no version, row, waiting message, timer or dead letter.'
      : `It has ${counted(waiting, 'waiting message')} and ${counted(deadLetterCount, 'dead letter')}.`
  const lines = [`The key ${quoted} belongs to task ${task} of ${job}. ${verdict}`]
  if (unread > 0)
    lines.push(
      `That task has yet to read up to ${counted(unread, 'record')}, which may be of any of its keys.`,
    )
  return lines
}

function counted(count: number, noun: string): string {
  return `${count || 'no'} ${noun}${count === 1 ? '' : 's'}`
}
