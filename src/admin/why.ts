import { BadRecord, whenReady } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import { jobTopics } from '../declarations/job-topics.js'
import type { Message } from '../declarations/message.js'
import { ledgerStore } from '../history/records.js'
import { timeText, type Fact } from '../operators/facts.js'
import type { Held } from '../operators/step.js'
import type { Services } from '../project/services.js'
import { partitionOf } from '../records/partitioner.js'
import { buildDry, dryContext, inertServices } from '../runtime/dry-run.js'
import type { Envelope } from '../runtime/envelope.js'
import { PARCEL } from '../runtime/parcel.js'
import { inputsOfTask, type Plan } from '../runtime/plan.js'
import { RETRY_STORE } from '../runtime/retries.js'
import { Workspace } from '../runtime/workspace.js'
import { State } from '../state/state.js'
import { DeadLetters, type Letter } from './dead-letters.js'
import { restoreKey } from './key-state.js'

const MOST_LETTERS = 100

/** A message that an operator holds. If it cannot be decoded, it has `error` in place of `value`. */
export interface HeldMessage {
  readonly topic: string
  readonly partition: number
  readonly offset: number
  readonly value?: unknown
  readonly error?: string
}

export type KeyFact = Fact['details'] & {
  readonly kind: Fact['kind']
  readonly step: string
  readonly text: string
  readonly message?: HeldMessage
}

/** What a job has committed about one key. */
export interface Explanation {
  /** Null if the job has never run. */
  readonly task: number | null
  /** In the order of the pipeline. */
  readonly facts: readonly KeyFact[]
  /** The first hundred that are not settled, and the number of all. */
  readonly deadLetters: readonly Letter[]
  readonly deadLetterCount: number
  /** How many offsets of its inputs the task has yet to read. Transaction markers count too. */
  readonly unread: number
}

/** Only reads: nothing of the job runs but its `run`, which gets stand-ins for its services. */
export async function explainKey(
  services: Services,
  job: Job,
  group: string,
  key: string,
): Promise<Explanation> {
  const { engine, codecs } = services
  const own = jobTopics(group)
  const inputs = Object.values(job.from)
  const letters = await DeadLetters.open(services, group)
  const partitions = (await engine.describeTopics([own.stateTopic])).get(own.stateTopic)?.partitions
  if (!letters || !partitions)
    return { task: null, facts: [], deadLetters: [], deadLetterCount: 0, unread: 0 }

  const task = partitionOf(key, partitions)
  const dry = dryContext(job, inertServices(job))
  const context = { ...dry, codecs, plan: { ...dry.plan, ...own, group, partitions } }
  const workspace = new Workspace(context, task, new State())
  const { steps } = buildDry(workspace)
  const declared = steps.flatMap((step) => step.tables).map(({ name }) => name)
  const topics = await engine.describeTopics([
    ...declared,
    ...inputs.map(({ name }) => name),
    own.shuffleTopic,
  ])
  const tables = declared.filter((name) => topics.has(name))
  // Before the state, so that what is not unread is in it.
  const unread = await unreadBy(services, { ...context.plan, topics }, job, task)
  await restoreKey(engine, workspace.state, { key, partition: task, stateTopic: own.stateTopic, tables })
  const voucher = ledgerStore(workspace.state, workspace).get(String(task))?.voucher
  if (voucher) workspace.connect(voucher)

  const facts = await whenReady(() =>
    [
      ...retriesIn(workspace),
      ...steps.flatMap(({ name, explainers }) =>
        explainers.flatMap((explain) => guarded(explain, key)).map((fact) => ({ step: name, ...fact })),
      ),
    ].map(({ details, held, ...fact }) => ({
      ...fact,
      ...details,
      ...(held && { message: show(workspace, held) }),
    })),
  )
  const deadLetters: Letter[] = []
  let deadLetterCount = 0
  await letters.list({ keys: [key] }, inputs, (found) => {
    deadLetterCount += found.length
    deadLetters.push(...found.slice(0, MOST_LETTERS - deadLetters.length))
    return Promise.resolve()
  })
  return { task, facts, deadLetters, deadLetterCount, unread }
}

/** State that cannot be decoded may be just what the key is stuck on. */
function guarded(explain: (key: string) => Fact[], key: string): Fact[] {
  try {
    return explain(key)
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error
    const text = `What is stored cannot be decoded: ${error.message}`
    return [{ kind: 'state', text, details: { error: error.message } }]
  }
}

/** Only the key's own are restored. */
function retriesIn(workspace: Workspace): (Fact & { step: string })[] {
  const store = workspace.store(RETRY_STORE, PARCEL)
  const found: { serial: string; since: number }[] = []
  store.scan((serial, since) => found.push({ serial, since }))
  return found
    .sort((a, b) => Number(a.serial) - Number(b.serial))
    .map(({ serial, since }, ahead) => {
      const { entry, envelope } = store.get(serial)!
      const wait = ahead === 0 ? 'for a retry' : `for a retry, behind ${ahead} of the same key`
      const text = `A message has been waiting since ${timeText(since)} ${wait}.`
      return { step: entry, kind: 'retry', text, details: { since, ahead }, held: envelope as Held<Message> }
    })
}

function show({ readers }: Workspace, held: Held<Message>): HeldMessage {
  const envelope = held as Envelope
  const { topic, partition, offset } = envelope.origin
  try {
    return { topic, partition, offset, value: envelope.open(readers).value }
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error
    return { topic, partition, offset, error: error.message }
  }
}

async function unreadBy({ engine }: Services, plan: Plan, job: Job, task: number): Promise<number> {
  const inputs = Object.values(job.from).flatMap(({ name }) => (plan.topics.has(name) ? name : []))
  const partitions = inputsOfTask({ ...plan, inputs }, task).slice(0, -1)
  if (partitions.length === 0) return 0
  const [starts, ends, committed] = await Promise.all([
    engine.listOffsets(partitions, 'start'),
    engine.listOffsets(partitions, 'end'),
    engine.committedOffsets(plan.group, partitions),
  ])
  return ends.reduce((sum, end, at) => sum + Math.max(0, end - Math.max(committed[at] ?? 0, starts[at]!)), 0)
}
