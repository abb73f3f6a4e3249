import { map } from 'rxjs'
import { parseJson } from '../../avro/json-text.js'
import { refusePromise } from '../../base/callbacks.js'
import { BadRecord, messageOf, UnknownFormat } from '../../base/errors.js'
import { checkFunction, checkOptions, parseDuration, type Duration } from '../../base/options.js'
import { jsonToRecord } from '../../client/json-records.js'
import { formatOf } from '../../codecs/formats.js'
import { INBOX_FORMAT, inboxOf, type Entry, type InboxEntry, type Intake } from '../../declarations/intake.js'
import { job, type Job, type JobOptions } from '../../declarations/job.js'
import { checkedKey, keyText } from '../../declarations/keys.js'
import type { Publishable } from '../../declarations/message.js'
import { valueAt } from '../../declarations/roles.js'
import { checkKind, checkName, type Topic } from '../../declarations/topic.js'
import { dedupe, publishTo } from '../../index.js'

/** An entry, as `map`, `key` and `id` see it. */
export interface Incoming {
  /** The key that it came with. */
  readonly key: string | undefined
  readonly data: Buffer
  /** A stream entry's other fields, or a message's attributes. */
  readonly fields: Readonly<Record<string, string>>
  /** `data`, parsed. Throws unless it is JSON. */
  readonly json: <T = unknown>() => T
}

const JOB_OPTIONS = ['name', 'onRequest', 'stopAfter', 'history'] as const

export interface InboundOptions<Value, Roles> extends Pick<
  JobOptions<never, never>,
  (typeof JOB_OPTIONS)[number]
> {
  readonly to: Topic<string, Value, Roles>
  /** Makes the event, or gives undefined to skip the entry. Default: its data is the event's JSON. */
  readonly map?: (entry: Incoming) => NoInfer<Publishable<Value, Roles>> | null | undefined
  /** The key of an event that has none of its own. Default: the key that the entry came with. */
  readonly key?: (entry: Incoming) => string | number | undefined
  /** What makes two entries the same, if the sender may repeat itself. Default: the entry's own id. */
  readonly id?: (entry: Incoming) => string | number | undefined
  /** How long ids are remembered. Default: `'1h'`. */
  readonly within?: Duration
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** A job that publishes, once each, the entries that `intake` brings. `own` are the connector's options. */
export function inbound<Value, Roles>(
  where: string,
  options: InboundOptions<Value, Roles>,
  own: readonly string[],
  intake: Intake,
): Job {
  checkOptions(where, options, [...JOB_OPTIONS, ...own, 'to', 'map', 'key', 'id', 'within'])
  const { name, to, id, within = '1h' } = options
  checkName(`name of ${where}`, name, 150)
  checkKind(`to of ${where}`, to, 'topic')
  parseDuration(`within of ${where}`, within)
  for (const option of ['map', 'key', 'id'] as const)
    if (options[option] !== undefined) checkFunction(`${option} of ${where}`, options[option])
  const declared = job({
    ...Object.fromEntries(JOB_OPTIONS.map((option) => [option, options[option]])),
    name,
    from: { inbox: inboxOf(name) },
    run({ inbox }) {
      const eventOf = converter(options)
      return inbox.pipe(
        dedupe({ within }),
        map((message) => ({ ...message, ...eventOf(message.value) })),
        publishTo(to as Topic<string, object>),
      )
    },
  })
  return { ...declared, intake: id ? identified(intake, id) : intake }
}

function converter<Value, Roles>({ to, map, key }: InboundOptions<Value, Roles>) {
  const recordOf = jsonToRecord(to, formatOf(to.schema))
  const convert = (entry: Incoming): { key?: string; value: object | null } => {
    const record: { key?: unknown; value: unknown } = map ? { value: map(entry) } : recordOf(entry.json())
    const value = (record.value ?? null) as Record<string, unknown> | null
    if (value === null && map) return { value }
    if (value === null) throw new BadRecord(`the entry has no value, which an event for ${to.name} needs`)
    refusePromise(value, 'the result of map')
    const found =
      (to.fields.key && valueAt(value, to.fields.key)) ?? record.key ?? (key ? key(entry) : entry.key)
    if (found === undefined)
      throw new BadRecord('neither the event nor the entry has a key. Give the bridge the option key')
    return { key: checkedKey("the event's key", found), value }
  }
  return (entry: InboxEntry) => {
    if (entry.format !== INBOX_FORMAT) throw new UnknownFormat("An entry in the job's inbox", entry.format)
    if (entry.fault !== null) throw new BadRecord(entry.fault)
    try {
      return convert(incoming(entry))
    } catch (error) {
      // Not retried: it would fail again, and the later entries of its key would have passed it meanwhile.
      throw Object.assign(new BadRecord(messageOf(error)), error instanceof Error && { stack: error.stack })
    }
  }
}

function incoming({ key, data, fields }: Entry): Incoming {
  return {
    key: key ?? undefined,
    data,
    get fields() {
      return Object.fromEntries(fields.map(({ name, value }) => [name, value.toString()]))
    },
    json<T>() {
      if (data.length > 0) return parseJson(utf8.decode(data)) as T
      throw new BadRecord(
        'the entry has no data. To make an event of its fields, give the bridge the option map',
      )
    },
  }
}

function identified(intake: Intake, idOf: (entry: Incoming) => unknown): Intake {
  const withId = (entry: Entry): Entry => {
    try {
      return { ...entry, id: keyText(idOf(incoming(entry))) ?? entry.id }
    } catch {
      // A bad entry must reach the dead letters, and not stop the intake.
      return entry
    }
  }
  return (group) => {
    const source = intake(group)
    const read = source.read.bind(source)
    return Object.assign(source, { read: async () => (await read()).map(withId) })
  }
}
