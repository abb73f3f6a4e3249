// `perKey` names its topics only as it publishes, so each task's note lists them for the producers that follow.
import { ownTopicsOf } from '../declarations/job-topics.js'
import { readNote } from '../history/records.js'
import type { Engine, Reach } from '../ports/engine.js'
import { partitionsOf, type Plan } from '../runtime/plan.js'

/** Half of what brokers allow a note. */
const MOST_CHARACTERS = 2048

/** All that a job's transactions have read or written. */
export async function reachOf(engine: Engine, plan: Plan): Promise<Reach> {
  const notes = await engine.committedNotes(plan.group, partitionsOf(plan, [plan.shuffleTopic]))
  const outputs = notes.flatMap((note) => readNote(note)?.outputs ?? [])
  return { group: plan.group, topics: [...new Set([...plan.topics.keys(), ...outputs])] }
}

/** For a task's note: the topics that it publishes to, and as many `earlier` ones as fit. */
export function outputsOf({ group, topics, inputs, tables }: Plan, earlier: readonly string[]): string[] {
  const outputs = new Set([...topics.keys(), ...earlier])
  for (const topic of [...ownTopicsOf(group), ...inputs, ...tables]) outputs.delete(topic)
  let characters = 0
  return [...outputs].filter(({ length }) => (characters += length + 3) <= MOST_CHARACTERS)
}
