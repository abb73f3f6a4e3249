import { badOption, checkFunction, flag, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import { retryPolicy, type RetryOptions, type RetryPolicy } from '../declarations/job.js'

export interface CallOptions {
  /** Calls in flight, in the whole job. Default: 16. */
  readonly concurrency?: number
  /** Calls a second, in the whole job. Default: no limit. */
  readonly rate?: number
  /** For each try. Default: `'10s'`. */
  readonly timeout?: Duration
  /** Default: 5 attempts, from 250 ms apart. Failures during an outage do not count. */
  readonly retry?: RetryOptions
  /** Spares a struggling service: failures lower the number of calls in flight, and retries are spread out. */
  readonly adaptive?: boolean
  /** Picks the failures that use up an attempt only if another call has succeeded since the try before. */
  readonly mayBeOutage?: (error: unknown) => boolean
  /** Needed for a second operator of the same kind in one job. */
  readonly name?: string
}

export const CALL_OPTIONS = ['concurrency', 'rate', 'timeout', 'retry', 'adaptive', 'mayBeOutage', 'name']

export interface CallSettings {
  readonly concurrency: number
  readonly rate: number
  readonly timeoutMs: number
  readonly retry: RetryPolicy
  readonly adaptive: boolean
  readonly mayBeOutage: (error: unknown) => boolean
}

export function callSettings(where: string, options: CallOptions): CallSettings {
  const { concurrency = 16, rate = Infinity, timeout = '10s', mayBeOutage = () => false } = options
  if (typeof rate !== 'number' || !(rate > 0))
    throw badOption(`rate of ${where}`, 'a number of calls a second', rate)
  checkFunction(`mayBeOutage of ${where}`, mayBeOutage)
  return {
    concurrency: wholeNumber(`concurrency of ${where}`, concurrency),
    rate,
    timeoutMs: parseDuration(`timeout of ${where}`, timeout),
    retry: retryPolicy(where, options.retry, { attempts: 5, delayMs: 250 }),
    adaptive: flag(`adaptive of ${where}`, options.adaptive),
    mayBeOutage,
  }
}
