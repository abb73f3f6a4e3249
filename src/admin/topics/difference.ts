import type { TopicSpec } from '../../ports/engine.js'

/** A topic as the project would have it. Its `config` has only what is declared. */
export interface Wanted {
  /** How it is created. */
  readonly spec: TopicSpec
  /** What holds for a topic that exists. All else is left alone. */
  readonly partitions: number | undefined
  readonly config: Readonly<Record<string, string>>
  /** Its keys must stay in their partitions. */
  readonly holdsState: boolean
}

export interface Found {
  readonly partitions: number
  readonly config: Readonly<Record<string, string>>
}

export interface Change {
  readonly topic: string
  /** `partitions`, or the name of one of Kafka's topic settings. */
  readonly setting: string
  readonly from: string
  readonly to: string
  /** A risky change is made only when it is asked for by the topic's name. */
  readonly verdict: 'safe' | 'risky' | 'impossible'
  readonly reason?: string
}

type Judgement = Pick<Change, 'verdict' | 'reason'>

const SAFE: Judgement = { verdict: 'safe' }
const risky = (reason: string): Judgement => ({ verdict: 'risky', reason })
const impossible = (reason: string): Judgement => ({ verdict: 'impossible', reason })

export function differences(wanted: Wanted, found: Found): Change[] {
  const topic = wanted.spec.name
  const changes: Change[] = []
  const { partitions = found.partitions } = wanted
  if (partitions !== found.partitions) {
    const judgement = judgePartitions(found.partitions, partitions, wanted.holdsState)
    changes.push({
      topic,
      setting: 'partitions',
      from: `${found.partitions}`,
      to: `${partitions}`,
      ...judgement,
    })
  }
  for (const [setting, to] of Object.entries(wanted.config)) {
    const from = found.config[setting] ?? ''
    const judgement = from === to ? undefined : judgeSetting(setting, from, to)
    if (judgement) changes.push({ topic, setting, from, to, ...judgement })
  }
  return changes
}

function judgePartitions(from: number, to: number, holdsState: boolean): Judgement {
  const way = `Declare ${from}, or use a new name.`
  if (to < from) return impossible(`Kafka cannot remove partitions. ${way}`)
  if (holdsState) return impossible(`Rows would no longer be where their keys are looked for. ${way}`)
  return risky("Keys move to other partitions, so a key's new records may overtake its unread ones.")
}

function judgeSetting(setting: string, from: string, to: string): Judgement | undefined {
  // A lower limit could refuse what the topic holds already, and a higher one does no harm.
  if (setting === 'max.message.bytes') return Number(to) > Number(from) ? SAFE : undefined
  if (setting === 'retention.ms') {
    const span = (ms: string): number => (Number(ms) < 0 ? Infinity : Number(ms))
    return span(to) >= span(from) ? SAFE : risky('Records older than that are deleted.')
  }
  return risky(
    to === 'compact'
      ? 'All but the last record of each key are deleted.'
      : 'Records older than the retention are deleted.',
  )
}
