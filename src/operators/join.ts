import { isObservable, type Observable, type OperatorFunction } from 'rxjs'
import { BadRecord } from '../base/errors.js'
import { KeyMap } from '../base/key-map.js'
import { badOption, checkFunction, checkOptions, parseDuration, type Duration } from '../base/options.js'
import { checkedKey } from '../declarations/keys.js'
import type { Message } from '../declarations/message.js'
import { Ages } from './ages.js'
import { checkOnDeadline, Inquiries, type Answer, type AskOwner, type Question } from './ask-owner.js'
import { dueText, timeText } from './facts.js'
import { INTEGER, nullable } from './formats.js'
import { JoinLoans } from './join-loans.js'
import { JoinRows } from './join-rows.js'
import { JoinWaiters } from './join-waiters.js'
import { copyOfMessage } from './message-copy.js'
import { operator } from './operator.js'
import { RoundTrips, type Ticket } from './round-trips.js'
import type { Held, Step, Timers } from './step.js'
import { noVersion } from './version-gate.js'

type OnDeadline<R> = 'deadLetter' | 'skip' | AskOwner<R>

export interface JoinOptions<M, R, Policy> {
  /** The other input's key. Default: the message's own. */
  readonly on?: (message: M) => string | number
  /** Waits for exactly this version of the row, so that a replay joins what the live run did. */
  readonly version?: (message: M) => number
  /** How long superseded versions, and the memory of a delete, stay. Default: `'7d'`. */
  readonly keep?: Duration
  /** How long a message waits for its row. */
  readonly deadline: Duration
  /** Then: `'deadLetter'` (default), `'skip'` the join and go on, or a function that fetches the row. */
  readonly onDeadline?: Policy | AskOwner<R>
  /** Needed for a second `join` in one job. */
  readonly name?: string
}

export type Joined<M, R extends Message, Policy = 'deadLetter'> = M extends unknown
  ? Omit<M, 'joined'> & {
      readonly joined: NonNullable<R['value']> | ('skip' extends Policy ? undefined : never)
    }
  : never

/** Adds the row of another input to each message as `joined`, and parks the message until there is one. */
export function join<M extends Message, R extends Message, const Policy extends OnDeadline<R> = 'deadLetter'>(
  right: Observable<R>,
  options: JoinOptions<NoInfer<M>, NoInfer<R>, Policy>,
): OperatorFunction<M, Joined<M, R, Policy>> {
  if (!isObservable(right)) throw badOption('The first argument of join()', "one of run()'s sources", right)
  checkOptions('join()', options, ['on', 'version', 'keep', 'deadline', 'onDeadline', 'name'])
  const { on, version, keep = '7d', deadline, onDeadline = 'deadLetter', name = 'join' } = options
  if (on !== undefined) checkFunction('on of join()', on)
  if (version !== undefined) checkFunction('version of join()', version)
  checkOnDeadline('join()', onDeadline)
  const settings = {
    byForeignKey: on !== undefined,
    byVersion: version !== undefined,
    keepMs: parseDuration('keep of join()', keep),
    deadlineMs: parseDuration('deadline of join()', deadline),
    deadline,
    onDeadline: onDeadline as OnDeadline<R>,
  }
  return operator<M, Joined<M, R, Policy>>({ kind: 'join', name }, (step) => {
    const { trips } = new Join<M, R>(step, right, settings)
    return (message) => {
      const about = on ? checkedKey('the key that on() of join() gives', on(message)) : message.key
      trips.start(message, about, version ? checkedVersion(version(message)) : null)
    }
  })
}

interface Settings<R> {
  readonly byForeignKey: boolean
  readonly byVersion: boolean
  readonly keepMs: number
  readonly deadline: string
  readonly deadlineMs: number
  readonly onDeadline: OnDeadline<R>
}

/** One task's part in a join: it is home to some messages, and owns some rows. */
class Join<M extends Message, R extends Message> {
  /** The question is a version, if one is wanted. An answer of null says to go on without a row. */
  readonly trips: RoundTrips<M, number | null, Held<R> | null>
  private readonly waiters: JoinWaiters
  private readonly timers: Timers
  private readonly inquiries: Inquiries<R> | undefined
  /** Since when each key's first message has waited. The oldest message is one of those. */
  private readonly firsts = new KeyMap<number>()
  private readonly ages = new Ages()

  constructor(
    private readonly step: Step<unknown>,
    right: Observable<R>,
    private readonly settings: Settings<R>,
  ) {
    const { byVersion, onDeadline } = settings
    const rows = new JoinRows<R>(step, settings.keepMs, byVersion)
    this.timers = step.timers((key) => ({ key, run: () => this.checkDeadline(key) }))
    const unanswered = (about: string, version: number | null, ticket: Ticket): void =>
      this.waiters.add({ about, version }, ticket)
    const loans = new JoinLoans(step, step.heldFormat<R>(), {
      find: (about, version) => rows.find(about, version),
      missing: unanswered,
      answered: (ticket, row) => this.trips.answered(ticket, row),
    })
    this.trips = new RoundTrips(step, {
      question: nullable(INTEGER),
      answer: nullable(step.heldFormat<R>()),
      answerTo: (about, version) => rows.find(about, version),
      unanswered,
      known: (about, version) => loans.copyOf(about, version),
      ask: (about, version, ticket) => loans.borrow(about, version, ticket),
      finish(message: M, row) {
        const copy = copyOfMessage(message)
        copy.joined = row ? step.open(row).value : undefined
        step.emit(copy)
      },
      moved: (key) => {
        const before = this.firsts.get(key)
        this.watch(key)
        step.onUndo(() => this.noteFirst(key, before))
      },
      explain({ about, question: version }, since) {
        const deadline = since + settings.deadlineMs
        const text =
          `A message has been waiting since ${timeText(since)} for ${version === null ? 'a row' : `version ${version}`} ` +
          `of key ${JSON.stringify(about)} to join. Its deadline ${dueText(deadline, step.now)}.`
        return { kind: 'join', text, details: { row: about, version, since, deadline } }
      },
    })
    this.waiters = new JoinWaiters(step, ({ about, version }, ticket) => {
      const row = rows.find(about, version)
      if (row) this.trips.reply(ticket, row)
      return row !== undefined
    })
    this.inquiries =
      typeof onDeadline === 'function'
        ? new Inquiries(step, onDeadline, (key) => this.inquiry(key))
        : undefined

    step.listen(right, { part: 'right', needsEveryVersion: byVersion, anyOrder: true }, (row) => {
      if (byVersion && row.value !== null && !Number.isSafeInteger(row.version)) {
        return step.deadLetter(step.hold(row), row.key, noVersion(row), 'right')
      }
      if (rows.add(row) && settings.byForeignKey) loans.changed(row.key)
      step.setAside()
      this.waiters.arrived({ about: row.key, version: byVersion ? (row.version ?? null) : null })
    })
    step.parks(() => ({ count: this.trips.queues.size, since: this.ages.oldest }))
    step.onRestored(() => {
      for (const key of this.trips.queues.keys()) this.watch(key)
    })
  }

  /** A key's later messages came later, so only the first needs a timer. */
  private watch(key: string): void {
    const first = this.trips.queues.first(key)
    if (first) this.timers.set(key, first.queuedAt + this.settings.deadlineMs)
    else this.timers.clear(key)
    this.noteFirst(key, first?.queuedAt)
  }

  private noteFirst(key: string, since: number | undefined): void {
    const before = this.firsts.get(key)
    if (before !== undefined) this.ages.remove(before)
    if (since === undefined) return void this.firsts.delete(key)
    this.firsts.set(key, since)
    this.ages.add(since)
  }

  /** The key's first message, if it is past its deadline and has no answer. */
  private overdue(key: string): { serial: number; about: string; version: number | null } | undefined {
    const { trips, step, settings } = this
    const first = trips.queues.first(key)
    if (!first || first.queuedAt + settings.deadlineMs > step.horizon) return undefined
    const { serial } = first
    const { about, question } = trips.queues.peek(key)
    return trips.isAnswered({ key, serial }) ? undefined : { serial, about, version: question }
  }

  private checkDeadline(key: string): void {
    if (this.inquiries) this.inquiries.open(key)
    else this.conclude(key, this.settings.onDeadline === 'skip' ? null : undefined)
  }

  /** Ends the wait of an overdue message with a row, with none (null), or as a dead letter. */
  private conclude(key: string, row: Held<R> | null | undefined): void {
    const overdue = this.overdue(key)
    if (!overdue) return
    const { serial, about, version } = overdue
    this.waiters.cancel(about, { key, serial })
    if (row !== undefined) return this.trips.reply({ key, serial }, row)
    const wanted = version === null ? 'a row' : `version ${version}`
    this.trips.abandon(
      key,
      `it waited ${this.settings.deadline} for ${wanted} of key ${JSON.stringify(about)} to join`,
    )
  }

  private inquiry(key: string): Question<R> | undefined {
    const { step } = this
    const overdue = this.overdue(key)
    if (!overdue) return undefined
    const { serial, about, version } = overdue
    const answered = (answers: readonly Answer<R>[]): void => {
      const run = (): void => {
        if (this.overdue(key)?.serial !== serial) return
        const rows = answers.map(({ topic, value }) => step.imitate<R>(topic, about, value))
        const row = rows.findLast((row) => row.value && (version === null || row.version === version))
        this.conclude(key, row && step.hold(row))
      }
      step.schedule({
        key,
        run,
        giveUp: (error) => void (this.overdue(key) && this.trips.abandon(key, error)),
      })
    }
    return { key: about, missing: version === null ? [] : [version], answered }
  }
}

function checkedVersion(version: unknown): number {
  if (Number.isSafeInteger(version)) return version as number
  throw new BadRecord(`version() of join() must give a whole number, but gave ${String(version)}`)
}
