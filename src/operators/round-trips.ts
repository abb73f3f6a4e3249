import type { Message } from '../declarations/message.js'
import { timeText, type Fact } from './facts.js'
import { INTEGER, record, TEXT } from './formats.js'
import { KeyQueues } from './key-queues.js'
import { slotKey } from './slots.js'
import type { Format, Held, Mailbox, Step, Store } from './step.js'

/** Names one waiting message, for the task that is asked about it. */
export interface Ticket {
  readonly key: string
  readonly serial: number
}

export const TICKET = record<Ticket>({ key: TEXT, serial: INTEGER })

export interface Trip<M, Question> {
  readonly held: Held<M>
  /** The key whose owner was asked. */
  readonly about: string
  readonly question: Question
}

export interface TripHandlers<M, Question, Answer> {
  readonly question: Format<Question>
  readonly answer: Format<Answer>
  /** Runs in the task that owns `about`. If it gives undefined, `unanswered` must see to a later `reply`. */
  answerTo(about: string, question: Question): Answer | undefined
  unanswered?(about: string, question: Question, ticket: Ticket): void
  /** At home: an answer that needs no trip. */
  known?(about: string, question: Question): Answer | undefined
  /** Returns true if it has asked in a way of its own, which must lead to `reply` or `answered`. */
  ask?(about: string, question: Question, ticket: Ticket): boolean
  /** Runs at home, for each key in the order of its messages. */
  finish(message: M, answer: Answer): void
  /** Another message is now first in line for the key, or none is. */
  moved?(key: string): void
  /** Says what a message that has no answer waits for. */
  explain?(trip: Trip<M, Question>, since: number): Omit<Fact, 'held'>
}

/**
 * Asks the owner of another key about each message. The message stays at home, in line behind the earlier ones
 * of its own key, so that however the answers come in, none overtakes another.
 */
export class RoundTrips<M extends Message, Question, Answer> {
  readonly queues: KeyQueues<Trip<M, Question>>
  private readonly answers: Store<Answer>
  private readonly requests: Mailbox<{ ticket: Ticket; question: Question }>
  private readonly replies: Mailbox<{ serial: number; answer: Answer }>

  constructor(
    private readonly step: Step<unknown>,
    private readonly handlers: TripHandlers<M, Question, Answer>,
  ) {
    const { question, answer } = handlers
    this.queues = new KeyQueues(
      step,
      record<Trip<M, Question>>({ held: step.heldFormat<M>(), about: TEXT, question }),
    )
    this.answers = step.store(answer, 'answers')
    this.requests = step.mailbox(
      'request',
      record({ ticket: TICKET, question }),
      ({ ticket, question }, about) => {
        const answer = handlers.answerTo(about, question)
        if (answer === undefined) handlers.unanswered?.(about, question, ticket)
        else this.reply(ticket, answer)
      },
    )
    this.replies = step.mailbox('reply', record({ serial: INTEGER, answer }), ({ serial, answer }, key) =>
      this.answered({ key, serial }, answer),
    )
    step.explains((key) =>
      this.queues.stored(key).map(({ slot: serial, since, value: trip }, ahead) => {
        const wait = ahead === 0 ? 'to go on' : `behind ${ahead} of the same key`
        const text = `A message has been waiting since ${timeText(since)} ${wait}.`
        const open = this.isAnswered({ key, serial }) ? undefined : handlers.explain?.(trip, since)
        return { kind: 'queued', text, details: { since, ahead }, ...open, held: trip.held }
      }),
    )
    step.onRestored(() => {
      for (const key of this.queues.keys()) this.resume(key)
    })
  }

  start(message: M, about: string, question: Question): void {
    const { step, queues, handlers } = this
    const { key } = message
    const alone = queues.first(key) === undefined
    let answer: Answer | undefined
    if (!step.owns(about)) answer = handlers.known?.(about, question)
    else if (alone) answer = handlers.answerTo(about, question)
    if (answer !== undefined && alone) return handlers.finish(message, answer)
    const { serial } = queues.push(key, { held: step.hold(message), about, question })
    if (alone) handlers.moved?.(key)
    step.setAside('parked')
    const ticket = { key, serial }
    if (answer !== undefined) this.answered(ticket, answer)
    else if (!handlers.ask?.(about, question, ticket)) this.requests.send(about, { ticket, question })
  }

  reply({ key, serial }: Ticket, answer: Answer): void {
    this.replies.send(key, { serial, answer })
  }

  /** Called at the message's home. */
  answered({ key, serial }: Ticket, answer: Answer): void {
    const first = this.queues.first(key)
    // The message may have been given up meanwhile.
    if (!first || serial < first.serial) return
    this.answers.put(slotKey(serial, key), answer)
    if (serial === first.serial) this.resume(key)
  }

  isAnswered({ key, serial }: Ticket): boolean {
    return this.answers.writtenAt(slotKey(serial, key)) !== undefined
  }

  /** Dead-letters the key's first message. */
  abandon(key: string, error: unknown): void {
    this.step.deadLetter(this.take(key).held, key, error)
  }

  private take(key: string): Trip<M, Question> {
    const first = this.queues.first(key)!
    const trip = this.queues.valueAt(first)
    this.answers.delete(slotKey(first.serial, key))
    this.queues.shift(first)
    this.handlers.moved?.(key)
    this.resume(key)
    return trip
  }

  /** Goes on with the key's first message, if it has its answer. */
  private resume(key: string): void {
    const { step, queues } = this
    const serial = queues.first(key)?.serial
    if (serial === undefined || !this.isAnswered({ key, serial })) return
    const isFirst = (): boolean => queues.first(key)?.serial === serial
    step.schedule({
      key,
      run: () => {
        const answer = isFirst() ? this.answers.get(slotKey(serial, key)) : undefined
        if (answer === undefined) return
        const message = step.open(this.take(key).held)
        step.count('released')
        this.handlers.finish(message, answer)
      },
      giveUp: (error) => void (isFirst() && this.abandon(key, error)),
    })
  }
}
