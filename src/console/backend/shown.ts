// What the admin API gives, in the shapes that the page takes.
import { basename } from 'node:path'
import type { Letter } from '../../admin/dead-letters.js'
import type { Explanation, KeyFact } from '../../admin/why.js'
import { isWaiting, summaryOf } from '../../admin/why-summary.js'
import { stringifyJson } from '../../avro/json-text.js'
import type { ShownRecord } from '../../client/shown-record.js'
import { isSagaTable } from '../../connectors/saga/table.js'
import { outputsOf } from '../../runtime/topology.js'
import type * as page from '../contract.js'
import type { Session } from './session.js'

const MOST_CHARACTERS = 50_000
const MOST_IN_A_FIELD = 80
const MOST_FIELDS = 8
/** In one step. A busy key can have thousands of messages in line, or of windows. */
const MOST_FACTS = 50

export function outlineOf({ project, faults, loadedAt }: Session): page.Outline {
  return {
    name: basename(process.cwd()),
    engine: project.settings.kafka?.brokers.join(', ') ?? 'the embedded engine',
    loadedAt,
    faults,
    jobs: project.jobs.map(({ job, file }) => {
      const { tables, topics } = outputsOf(job)
      return {
        name: job.name,
        file,
        perRegion: job.perRegion,
        inputs: [...new Set(Object.values(job.from).map(({ name }) => name))],
        outputs: [...tables, ...topics].map(({ name }) => name),
      }
    }),
    channels: project.channels
      // These stand for the schemas of private state, and are no topics.
      .filter(({ name }) => !project.jobs.some(({ job }) => name.startsWith(`weir.${job.name}.state.`)))
      .map((channel) => ({ name: channel.name, kind: isSagaTable(channel) ? 'saga' : channel.kind })),
  }
}

export function shownWhy(job: string, key: string, found: Explanation): page.Why {
  const facts = [...new Set(found.facts.map(({ step }) => step))].flatMap((step) => {
    const own = found.facts.filter((fact) => fact.step === step)
    // The first in line holds up the rest, but the last windows are the current ones.
    return own.some(isWaiting) ? own.slice(0, MOST_FACTS) : own.slice(-MOST_FACTS)
  })
  return {
    summary: summaryOf(job, key, found),
    facts: facts.map(shownFact),
    moreFacts: found.facts.length - facts.length,
    letters: found.deadLetters.map(shownLetter),
    letterCount: found.deadLetterCount,
  }
}

function shownFact(fact: KeyFact): page.Fact {
  const { step, text, message, value } = fact
  return {
    step,
    text,
    waiting: isWaiting(fact),
    source: message && { topic: message.topic, partition: message.partition, offset: message.offset },
    content: message ? contentOf(message) : value === undefined ? undefined : contentOf({ value }),
  }
}

export function shownLetter(letter: Letter): page.Letter {
  const { key, timestamp, step, reason, source } = letter
  return { key, timestamp, step, reason, source, ...contentOf(letter) }
}

export function shownRow(row: ShownRecord): page.Row {
  const { key, timestamp, value } = row
  const isRecord = typeof value === 'object' && !Array.isArray(value) && !Buffer.isBuffer(value)
  const fields = Object.entries(isRecord || value === undefined ? (value ?? {}) : { value })
    .slice(0, MOST_FIELDS)
    .map(([name, item]) => {
      const text = typeof item === 'string' ? item : stringifyJson(item)
      return [name, shortened(text, MOST_IN_A_FIELD)] as const
    })
  return { key, timestamp, fields, ...contentOf(row) }
}

function contentOf({ value, error }: { value?: unknown; error?: string }): page.Content {
  return { json: value === undefined ? undefined : shortened(stringifyJson(value), MOST_CHARACTERS), error }
}

function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text
}
