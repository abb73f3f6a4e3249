import type { Observable } from 'rxjs'
import { WeirError } from '../base/errors.js'
import {
  badOption,
  checkFunction,
  checkOptions,
  flag,
  parseDuration,
  wholeNumber,
  type Duration,
} from '../base/options.js'
import {
  alarmsOf,
  limitsOf,
  type AlarmOptions,
  type Alarms,
  type LimitOptions,
  type Limits,
} from './bounds.js'
import type { Intake } from './intake.js'
import type { MessageOf } from './message.js'
import type { ServiceId, ServiceOf } from './token.js'
import { checkName, isChannel, type Channel } from './topic.js'

type Inputs = Readonly<Record<string, Channel>>
type Injections = Readonly<Record<string, ServiceId>>

export type Sources<From> = { readonly [Name in keyof From]: Observable<MessageOf<From[Name]>> }
export type Injected<Inject> = { readonly [Name in keyof Inject]: ServiceOf<Inject[Name]> }

export interface RetryOptions {
  /** How many tries in all. */
  readonly attempts?: number
  /** The wait before the second try. It doubles after each. */
  readonly delay?: Duration
}

export interface RetryPolicy {
  readonly attempts: number
  readonly delayMs: number
}

export interface JobOptions<From, Inject> {
  /** Also the name of the job's consumer group. */
  readonly name: string
  readonly from: From
  /** Builds the pipeline. Called once for each partition, so keep no state in it. */
  readonly run: (sources: Sources<From>, services: Injected<Inject>) => Observable<unknown>
  /** Classes or tokens, resolved from the container in `weir.config.ts`. */
  readonly inject?: Inject
  /** Where a topic is first read from: `'oldest'` (default), `'new'`, or a duration back from now. */
  readonly start?: 'oldest' | 'new' | Duration
  /** Runs as a separate group in each region. */
  readonly perRegion?: boolean
  /** `weir run` starts it only when it is named. */
  readonly onRequest?: boolean
  /** Keeps a copy of each partition's state on a second runner, which can take over without a restore. */
  readonly standby?: boolean
  /** For a message whose handling throws. Default: 3 attempts, from 100 ms apart. */
  readonly retry?: RetryOptions
  /** When failures stop the job. Default: 100 keys in a row, or over half of 1,000 messages. */
  readonly stopAfter?: { readonly inARow?: number; readonly share?: number }
  /** How long RxJS's own asynchronous operators may hold a message. Default: `'30s'`. */
  readonly timeout?: Duration
  /** How often a point to rewind to is made, and how long it stays. Default: every 5 minutes, for 7 days. */
  readonly history?: { readonly every?: Duration; readonly keep?: Duration }
  /** Names of stored state that no operator uses any more, to be deleted. */
  readonly dropState?: readonly string[]
  /** What the job may use: records a second, calls in flight, and memory for state. */
  readonly limits?: LimitOptions
  /** When to warn of lag, parked messages, dead letters and unread records near the end of retention. */
  readonly alarms?: AlarmOptions
}

export interface Job<From = Inputs, Inject = Injections> {
  readonly kind: 'job'
  readonly name: string
  readonly from: From
  readonly inject: Inject
  run(sources: Sources<From>, services: Injected<Inject>): Observable<unknown>
  readonly start: 'oldest' | 'new' | { readonly backMs: number }
  readonly perRegion: boolean
  readonly onRequest: boolean
  readonly standby: boolean
  readonly retry: RetryPolicy
  readonly stopAfter: { readonly inARow: number; readonly share: number }
  readonly timeoutMs: number
  readonly history: { readonly everyMs: number; readonly keepMs: number }
  readonly dropState: readonly string[]
  readonly limits: Limits
  readonly alarms: Alarms
  /** Fills `from.inbox` from outside Kafka. */
  readonly intake?: Intake
}

/** What it takes to tell how a job stands. It is plain data, and can pass between threads. */
export interface JobOutline extends Pick<Job, 'name' | 'start' | 'perRegion' | 'onRequest' | 'alarms'> {
  readonly from: Readonly<Record<string, Pick<Channel, 'name' | 'kind'>>>
}

const OPTIONS = [
  'name',
  'from',
  'run',
  'inject',
  'start',
  'perRegion',
  'onRequest',
  'standby',
  'retry',
  'stopAfter',
  'timeout',
  'history',
  'dropState',
  'limits',
  'alarms',
]

/** Declares a consumer. Export it as the default of a file in `jobs/`. */
export function job<const From extends Inputs, const Inject extends Injections = Record<never, never>>(
  options: JobOptions<From, Inject>,
): Job<From, Inject> {
  checkOptions('job()', options, OPTIONS)
  const { name, from, run, start = 'oldest', dropState = [] } = options
  const inject = options.inject ?? ({} as Inject)
  checkName('The name of a job', name, 150)
  const where = `job '${name}'`
  checkInputs(where, from)
  checkFunction(`run of ${where}`, run)
  for (const [service, id] of Object.entries(inject)) {
    if (typeof id !== 'symbol' && typeof id !== 'function') {
      throw badOption(`inject.${service} of ${where}`, 'a class or a token()', id)
    }
  }
  if (!Array.isArray(dropState)) throw badOption(`dropState of ${where}`, 'a list of names', dropState)
  return {
    kind: 'job',
    name,
    from,
    inject,
    run,
    start:
      start === 'oldest' || start === 'new'
        ? start
        : { backMs: parseDuration(`start of ${where}, unless it is 'oldest' or 'new',`, start) },
    perRegion: flag(`perRegion of ${where}`, options.perRegion),
    onRequest: flag(`onRequest of ${where}`, options.onRequest),
    standby: flag(`standby of ${where}`, options.standby),
    retry: retryPolicy(where, options.retry, { attempts: 3, delayMs: 100 }),
    stopAfter: failureLimits(where, options.stopAfter),
    timeoutMs: parseDuration(`timeout of ${where}`, options.timeout ?? '30s'),
    history: historyOf(where, options.history),
    dropState,
    limits: limitsOf(where, options.limits),
    alarms: alarmsOf(where, options.alarms),
  }
}

export function isJob(value: unknown): value is Job {
  return (value as Partial<Job> | null | undefined)?.kind === 'job'
}

export function retryPolicy(where: string, options: RetryOptions = {}, defaults: RetryPolicy): RetryPolicy {
  checkOptions(`retry of ${where}`, options, ['attempts', 'delay'])
  const { attempts = defaults.attempts, delay = `${defaults.delayMs}ms` } = options
  return {
    attempts: attempts === Infinity ? attempts : wholeNumber(`retry.attempts of ${where}`, attempts),
    delayMs: parseDuration(`retry.delay of ${where}`, delay),
  }
}

function failureLimits(where: string, options: Partial<Job['stopAfter']> = {}): Job['stopAfter'] {
  checkOptions(`stopAfter of ${where}`, options, ['inARow', 'share'])
  const { inARow = 100, share = 0.5 } = options
  if (!(share > 0 && share <= 1))
    throw badOption(`stopAfter.share of ${where}`, 'above 0 and at most 1', share)
  return { inARow: inARow === Infinity ? inARow : wholeNumber(`stopAfter.inARow of ${where}`, inARow), share }
}

function historyOf(where: string, options: JobOptions<never, never>['history'] = {}): Job['history'] {
  checkOptions(`history of ${where}`, options, ['every', 'keep'])
  const everyMs = parseDuration(`history.every of ${where}`, options.every ?? '5m')
  const keepMs = parseDuration(`history.keep of ${where}`, options.keep ?? '7d')
  if (everyMs < 100 || everyMs > keepMs)
    throw badOption(`history.every of ${where}`, 'from 100 ms up to history.keep', options.every)
  return { everyMs, keepMs }
}

function checkInputs(where: string, from: Inputs): void {
  const inputs = Object.entries(from ?? {})
  if (inputs.length === 0 || isChannel(from)) {
    throw badOption(`from of ${where}`, 'an object of topics, such as { orders, payments }', from)
  }
  const names = new Set<string>()
  for (const [alias, input] of inputs) {
    if (!isChannel(input)) throw badOption(`from.${alias} of ${where}`, 'a topic() or a table()', input)
    if (names.has(input.name))
      throw new WeirError(`from of ${where} lists ${input.name} twice. List it once.`)
    names.add(input.name)
  }
}
