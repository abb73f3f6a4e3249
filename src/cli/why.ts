import { explainKey, type Explanation, type KeyFact } from '../admin/why.js'
import { summaryOf } from '../admin/why-summary.js'
import { stringifyJson } from '../avro/json-text.js'
import { checkedKey } from '../declarations/keys.js'
import { timeText } from '../operators/facts.js'
import { print } from './output.js'
import { withJob, type JobOptions } from './with-job.js'

/** Of one kind in one step. A busy key can have thousands of messages in line, or of windows. */
const MOST_ALIKE = 10

export async function why(name: string, key: string, options: JobOptions): Promise<void> {
  checkedKey('The key', key)
  await withJob(name, options, async ({ services, job, group }) => {
    const found = await explainKey(services, job, group, key)
    await print(options.json ? [stringifyJson({ job: name, key, ...found })] : sentences(name, key, found))
  })
}

function sentences(job: string, key: string, found: Explanation): string[] {
  const { facts, deadLetters, deadLetterCount } = found
  const lines = summaryOf(job, key, found)
  for (const [step, own] of Map.groupBy(facts, (fact) => fact.step)) {
    lines.push('', `${step}:`)
    for (const [kind, alike] of Map.groupBy(own, (fact) => fact.kind)) {
      // The first in line holds up the rest, but the last windows are the current ones.
      lines.push(
        ...(kind === 'row' ? alike.slice(-MOST_ALIKE) : alike.slice(0, MOST_ALIKE)).flatMap(factLines),
      )
      if (alike.length > MOST_ALIKE) lines.push(`  --json shows ${alike.length - MOST_ALIKE} more.`)
    }
  }
  if (deadLetterCount === 0) return lines
  lines.push('', 'Dead letters:')
  for (const { timestamp, step, reason, source } of deadLetters.slice(0, MOST_ALIKE)) {
    const place = `${source.topic} ${source.partition}:${source.offset}`
    lines.push(`  ${place} was given up at ${timeText(timestamp)}, at the step "${step}": ${reason}`)
  }
  return [
    ...lines,
    `  With --key, \`weir dlq list ${job}\` shows them all, and \`weir dlq redrive ${job}\` sends them back.`,
  ]
}

function factLines({ text, message, value }: KeyFact): string[] {
  if (!message) return [`  ${text}`, ...(value === undefined ? [] : [`    ${stringifyJson(value)}`])]
  const content =
    message.error === undefined ? stringifyJson(message.value) : `(cannot be decoded: ${message.error})`
  return [`  ${text}`, `    ${message.topic} ${message.partition}:${message.offset}  ${content}`]
}
