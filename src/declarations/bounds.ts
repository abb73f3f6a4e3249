// What a job may use, and when someone should be told about it.
import { badOption, checkOptions, parseDuration, wholeNumber, type Duration } from '../base/options.js'

export interface LimitOptions {
  /** Input records a second, in the whole job. Default: no limit. */
  readonly rate?: number
  /** Calls in flight, of all its operators together, in the whole job. Default: no limit but each one's own. */
  readonly calls?: number
  /** Megabytes of its state that a process holds in memory. Default: an even share of the process's `memory`. */
  readonly memory?: number
}

export interface Limits {
  readonly rate: number
  readonly calls: number
  readonly memoryBytes: number | undefined
}

/** Each is raised above its value, and `false` turns it off. */
export interface AlarmOptions {
  /** The age of the oldest unread record, or a number of them. Default: `'5m'`. */
  readonly lag?: Duration | number | false
  /** How long the oldest parked message has waited. Default: `'1h'`. */
  readonly parked?: Duration | false
  /** Dead letters that are still open. Default: 0. */
  readonly deadLetters?: number | false
  /** The share of its topic's retention that an unread record has used up. Default: 0.8. */
  readonly retention?: number | false
}

export const ALARMS = ['lag', 'parked', 'deadLetters', 'retention'] as const

export interface LagLimit {
  readonly measure: 'records' | 'ms'
  readonly most: number
  readonly text: string
  /** Also between the runs of a job that runs on request. */
  readonly always?: boolean
}

/** One that is off has Infinity as its limit. */
export interface Alarms {
  readonly lag: LagLimit
  readonly parked: { readonly ms: number; readonly text: string }
  readonly deadLetters: number
  readonly retention: number
}

export function limitsOf(where: string, options: LimitOptions = {}): Limits {
  checkOptions(`limits of ${where}`, options, ['rate', 'calls', 'memory'])
  const { rate = Infinity, calls = Infinity, memory } = options
  if (typeof rate !== 'number' || !(rate > 0))
    throw badOption(`limits.rate of ${where}`, 'a number of records a second', rate)
  return {
    rate,
    calls: calls === Infinity ? calls : wholeNumber(`limits.calls of ${where}`, calls),
    memoryBytes:
      memory === undefined
        ? memory
        : wholeNumber(`limits.memory (in megabytes) of ${where}`, memory) * 2 ** 20,
  }
}

export function alarmsOf(where: string, options: AlarmOptions = {}): Alarms {
  checkOptions(`alarms of ${where}`, options, ALARMS)
  const { lag = '5m', parked = '1h', deadLetters = 0, retention = 0.8 } = options
  if (retention !== false && !(typeof retention === 'number' && retention > 0 && retention < 1))
    throw badOption(
      `alarms.retention of ${where}`,
      'a share between 0 and 1, such as 0.8, or false',
      retention,
    )
  return {
    lag: lagLimit(`alarms.lag of ${where}`, lag),
    parked: {
      ms: parked === false ? Infinity : parseDuration(`alarms.parked of ${where}`, parked),
      text: String(parked),
    },
    deadLetters:
      deadLetters === false ? Infinity : wholeNumber(`alarms.deadLetters of ${where}`, deadLetters, 0),
    retention: retention === false ? Infinity : retention,
  }
}

export function lagLimit(where: string, limit: string | number | false): LagLimit {
  const text = String(limit)
  if (limit === false) return { measure: 'ms', most: Infinity, text }
  if (typeof limit === 'number') return { measure: 'records', most: wholeNumber(where, limit, 0), text }
  return { measure: 'ms', most: parseDuration(`${where}, unless it is a number of records,`, limit), text }
}
