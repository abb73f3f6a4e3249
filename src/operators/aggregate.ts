import type { OperatorFunction } from 'rxjs'
import { WeirError } from '../base/errors.js'
import {
  checkFunction,
  checkOptions,
  optionalDuration,
  parseDuration,
  type Duration,
} from '../base/options.js'
import type { Change, DeepReadonly, Message, NoExtraFields } from '../declarations/message.js'
import { checkKind, type Table } from '../declarations/topic.js'
import { operator } from './operator.js'
import { TableWriter, type Folded } from './table-writer.js'
import { Watermark } from './watermark.js'

const MOST_WINDOWS_AN_EVENT = 1000
const DEFAULT_KEEP_MS = 30 * 86_400_000
/** The times that have a four-digit year. */
const LAST_TIME = Date.UTC(9999, 0)

export interface AggregateOptions {
  /** The length of a window of event time. Windows are aligned to the start of 1970, in UTC. */
  readonly window: Duration
  /** How far apart windows start, if they overlap. Default: their length. */
  readonly hop?: Duration
  /** How long past its end, in event time, a window still takes events. Later ones are dead-lettered. */
  readonly grace: Duration
  /** How long a closed window's row stays after its last change. Default: the table's `expireAfter`, or 30 days. */
  readonly keep?: Duration
}

/** From `start` up to `end`, in milliseconds. Its row's key is `<key>@<start as ISO text>`. */
export interface Window {
  readonly key: string
  readonly start: number
  readonly end: number
}

export type WindowChange<Row, Name extends string> = Change<Row, Name> & { readonly window: Window }

/** Keeps a row for each key and window of event time in `table`, and emits each change. */
export function aggregate<Name extends string, Row, M extends Message, const R extends Folded<Row>>(
  table: Table<Name, Row>,
  options: AggregateOptions,
  fold: ((row: DeepReadonly<Row> | undefined, message: M, window: Window) => R) &
    NoInfer<NoExtraFields<R, Row>>,
): OperatorFunction<M, WindowChange<Row, Name>> {
  checkKind('The first argument of aggregate()', table, 'table')
  checkOptions('aggregate()', options, ['window', 'hop', 'grace', 'keep'])
  checkFunction('The third argument of aggregate()', fold)
  const size = parseDuration('window of aggregate()', options.window)
  const hop = parseDuration('hop of aggregate()', options.hop ?? options.window)
  const grace = parseDuration('grace of aggregate()', options.grace)
  const lifetimeMs =
    optionalDuration('keep of aggregate()', options.keep) ?? table.expireAfterMs ?? DEFAULT_KEEP_MS
  if (hop === 0 || hop > size || size / hop > MOST_WINDOWS_AN_EVENT) {
    throw new WeirError(
      `window of aggregate() must be above zero, and from 1 to ${MOST_WINDOWS_AN_EVENT} times its hop.`,
    )
  }
  const windowOf = (rowKey: string): Window => {
    const at = rowKey.lastIndexOf('@')
    const start = Date.parse(rowKey.slice(at + 1))
    return { key: rowKey.slice(0, at), start, end: start + size }
  }

  return operator<M, WindowChange<Row, Name>>(
    { kind: 'aggregate', name: table.name, writes: table },
    (step) => {
      const watermark = new Watermark(step)
      const suffixOf = suffixCache()
      let current: Window | undefined
      const changed = (change: Change<Row, Name> & { window?: Window }): void => {
        change.window = change.value && current ? current : windowOf(change.key)
        step.emit(change as WindowChange<Row, Name>)
      }
      const rows = new TableWriter(step, table, changed, {
        lifetimeMs,
        // Each row is made of many keys' or versions' events.
        versioned: false,
        ownerOf: (rowKey) => windowOf(rowKey).key,
        mayExpire: (key) => windowOf(key).end <= watermark.time,
      })

      return (message) => {
        const { key, timestamp } = message
        const last = Math.floor(timestamp / hop) * hop
        if (!(timestamp >= 0 && timestamp < LAST_TIME) || last + size <= watermark.time) {
          return step.deadLetter(step.hold(message), key, whyNoWindow(timestamp, options.grace))
        }
        for (
          let start = last - Math.floor((last + size - 1 - timestamp) / hop) * hop;
          start <= last;
          start += hop
        ) {
          if (start + size <= watermark.time) continue
          const rowKey = key + suffixOf(start)
          const previous = rows.get(rowKey)
          current = { key, start, end: start + size }
          rows.fold(rowKey, previous, fold(previous, message, current), message)
        }
        // An event from the future must not close the windows of the present.
        watermark.want(Math.floor((Math.min(timestamp, step.now) - grace - size) / hop) * hop + size)
      }
    },
  )
}

function suffixCache(): (start: number) => string {
  const suffixes = new Map<number, string>()
  return (start) => {
    let suffix = suffixes.get(start)
    if (suffix !== undefined) return suffix
    if (suffixes.size > 2 * MOST_WINDOWS_AN_EVENT) suffixes.clear()
    suffixes.set(start, (suffix = `@${new Date(start).toISOString()}`))
    return suffix
  }
}

function whyNoWindow(timestamp: number, grace: string): string {
  return timestamp >= 0 && timestamp < LAST_TIME
    ? `the event of ${new Date(timestamp).toISOString()} is late: its window closed after a grace of ${grace}`
    : `the event's time, ${timestamp}, is not milliseconds since 1970`
}
