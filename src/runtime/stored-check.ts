// Whether a job can still read what it has stored, and what to do if it cannot.
import { hash } from 'node:crypto'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { BadRecord, Fatal, whenReady } from '../base/errors.js'
import { subjectsOf } from '../codecs/formats.js'
import { schemaOf } from '../codecs/subjects.js'
import { describedBy } from '../declarations/json-shape.js'
import { formatted } from '../declarations/schema.js'
import type { Channel } from '../declarations/topic.js'
import type { Queued } from '../operators/call-page.js'
import { INTEGER } from '../operators/formats.js'
import type { Format } from '../operators/step.js'
import type { Space, State } from '../state/state.js'
import { LabelledValues } from '../state/store.js'
import type { TaskContext } from './context.js'
import { Envelope } from './envelope.js'
import { MessageReaders } from './messages.js'
import { PARCEL } from './parcel.js'
import type { Plan } from './plan.js'
import { RETRY_STORE } from './retries.js'
import type { Topology } from './topology.js'

const VALUES_IN_A_TURN = 5000

export interface StoredCheck {
  /** Go on although messages that it holds cannot be read. */
  readonly skipMissing: boolean
  /** Bytes of memory that the state may take. */
  readonly budget: number
  readonly signal?: AbortSignal
}

/** Changes with any schema that the job reads its state through. */
export function fingerprintOf({ job, topology }: TaskContext): string {
  const channels = [...Object.values(job.from), ...topology.tables, ...topology.subjects]
  return hash(
    'sha256',
    JSON.stringify(channels.map((channel) => [channel.name, ...schemasOf(channel)])),
  ).slice(0, 16)
}

function schemasOf(channel: Channel): unknown[] {
  const { format, definition } = formatted(channel.schema)
  // A validator that cannot describe itself may have changed at any start.
  if (format === 'json') return [describedBy(definition) ?? process.pid]
  return subjectsOf(channel).map((subject) => schemaOf(subject))
}

/** Reads every stored row and message as the job would, so only what is really there can stop it. */
export async function checkStored(context: TaskContext, state: State, options: StoredCheck): Promise<void> {
  const { job, topology, codecs, plan } = context

  async function readAll(space: Space, read: Format<unknown>['read'], refusal: (cause: string) => string) {
    const values = new LabelledValues(state, space, { read, write() {} }, Infinity, { now: 0 })
    const keys: string[] = []
    values.scan((key) => keys.push(key))
    for (let at = 0; at < keys.length;) {
      const end = Math.min(keys.length, at + VALUES_IN_A_TURN)
      await whenReady(() => {
        for (; at < end; at++) if (values.label(keys[at]!) !== undefined) values.value()
      }).catch((error: unknown) => {
        throw error instanceof BadRecord ? new Fatal(refusal(error.message.replace(/\.?$/, '.'))) : error
      })
      if (state.cells.bytesUsed > options.budget) state.save(options.budget)
      if (at < keys.length) await nextTurn(undefined, { signal: options.signal })
    }
  }

  const readOwn = (space: Space, channel: Channel, what: string): Promise<void> => {
    const codec = codecs.of(channel)
    return readAll(
      space,
      ({ bytes, position, end }) => codec.decode(bytes, position, end),
      (cause) =>
        `${what} cannot be read with the new schema: ${cause} Nothing is lost. To keep the new schema as it is, ` +
        `rebuild the job's state from its input: \`${rebuildCommand(plan, topology)}\`.`,
    )
  }

  // Messages come first: a rebuild would get no further than they do.
  const readers = new MessageReaders(Object.values(job.from), codecs)
  const formats = new Map([...topology.formats, [RETRY_STORE, PARCEL]])
  const subjects = new Map(topology.subjects.map((subject) => [storeOf(subject, job.name), subject]))
  for (const [name, format] of options.skipMissing ? [] : formats) {
    if (format === INTEGER || subjects.has(name)) continue
    let topic = ''
    const open = (value: unknown): void => {
      if (Array.isArray(value)) return (value as Queued<unknown>[]).forEach(({ held }) => open(held))
      if (!(value instanceof Envelope)) return
      const { origin } = value
      const record = origin.record()
      topic = origin.topic
      if (record) readers.of(topic).read(record, origin)
    }
    await readAll(
      state.space(name),
      (reader) => {
        const value = format.read(reader)
        if (value instanceof Envelope || Array.isArray(value)) open(value)
        else Object.values(value ?? {}).forEach(open)
      },
      (cause) =>
        `"${name.split('/')[0]}" holds records of ${topic} that the job can no longer read: ${cause} Nothing is ` +
        `lost. A rewind would meet the same records again, so keep ${topic} with a schema that reads them, and put ` +
        'a new shape on a .v2 topic beside it. Or pass --skip-missing to dead-letter what needs them.',
    )
  }
  for (const table of topology.tables)
    await readOwn(state.tableSpace(table.name), table, `Rows of ${table.name}`)
  for (const [name, subject] of subjects) await readOwn(state.space(name), subject, `The state of "${name}"`)
}

export function rebuildCommand({ job, group }: Pick<Plan, 'job' | 'group'>, { senders }: Topology): string {
  const region = group === job ? '' : ` --region ${group.slice(job.length + 1)}`
  return `weir rewind ${job} --to start${region}${senders.length > 0 ? ' --no-resend' : ''}`
}

function storeOf(subject: Channel, job: string): string {
  return subject.name.slice(`weir.${job}.state.`.length)
}
