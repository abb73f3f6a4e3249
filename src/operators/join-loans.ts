import { INTEGER, nullable, record, TEXT } from './formats.js'
import { TICKET, type Ticket } from './round-trips.js'
import { slotKey } from './slots.js'
import type { Copies, Format, Mailbox, Step } from './step.js'

/** Past this many rows, a task calls all its loans in. */
const MOST_LENT = 200_000
/** No row has this key. */
const ALL = ''

type Version = number | null

export interface LoanHandlers<Row> {
  /** At the row's owner. */
  find(about: string, version: Version): Row | undefined
  missing(about: string, version: Version, ticket: Ticket): void
  /** At the message's home. */
  answered(ticket: Ticket, row: Row): void
}

/**
 * Spares a task that is behind most of its trips: it keeps a copy of each row that it asks for, until the owner
 * recalls it. A copy serves only messages that were in the log before it was asked for, so none gets an older
 * row than a trip of its own could have brought.
 */
export class JoinLoans<Row> {
  private readonly copies: Copies<Row>
  private readonly requests: Mailbox<{ ticket: Ticket; version: Version; moment: number }>
  private readonly loans: Mailbox<{ serial: number; copy: string; moment: number; row: Row }>
  private readonly recalls: Mailbox<string>
  /** For each row: pairs of a task that has a copy, and the version that it asked for. */
  private lent = new Map<string, Version[]>()
  /** Who has what is not stored, so after a start any task may have anything. */
  private lentBefore = true
  /** A moment means something only to the run of the task that named it. */
  private firstSerial = Infinity

  constructor(
    private readonly step: Step<unknown>,
    format: Format<Row>,
    handlers: LoanHandlers<Row>,
  ) {
    const copies = (this.copies = step.copies(format))
    const request = record({ ticket: TICKET, version: nullable(INTEGER), moment: INTEGER })
    this.requests = step.mailbox('borrow', request, ({ ticket, version, moment }, about) => {
      const row = handlers.find(about, version)
      if (row === undefined) return handlers.missing(about, version, ticket)
      this.lend(about, version, step.ownerOf(ticket.key))
      this.loans.send(ticket.key, { serial: ticket.serial, copy: nameOf(about, version), moment, row })
    })
    const loan = record({ serial: INTEGER, copy: TEXT, moment: INTEGER, row: format })
    this.loans = step.mailbox('loan', loan, ({ serial, copy, moment, row }, key) => {
      if (serial >= this.firstSerial) copies.put(copy, row, moment)
      handlers.answered({ key, serial }, row)
    })
    this.recalls = step.mailbox('recall', TEXT, (copy) =>
      copy === ALL ? copies.clear() : copies.delete(copy),
    )
  }

  /** A copy that may serve the message in hand. */
  copyOf(about: string, version: Version): Row | undefined {
    return this.copies.get(nameOf(about, version), this.step.loggedAt)
  }

  /** Asks for a row and a copy of it, if that is likely to pay. Returns whether it did. */
  borrow(about: string, version: Version, ticket: Ticket): boolean {
    const { step } = this
    if (!step.hasBacklog || step.owns(about)) return false
    this.firstSerial = Math.min(this.firstSerial, ticket.serial)
    this.requests.send(about, { ticket, version, moment: step.moment })
    return true
  }

  /** At the owner, when a row is replaced or deleted. */
  changed(about: string): void {
    if (this.lentBefore) return this.recallAll()
    const { lent } = this
    const pairs = lent.get(about)
    if (!pairs) return
    for (let at = 0; at < pairs.length; at += 2)
      this.recalls.sendTo(pairs[at]!, nameOf(about, pairs[at + 1]!))
    lent.delete(about)
    this.step.onUndo(() => lent.set(about, pairs))
  }

  private lend(about: string, version: Version, task: number): void {
    if (this.lent.size >= MOST_LENT) this.recallAll()
    const pairs = this.lent.get(about)
    if (!pairs) return void this.lent.set(about, [task, version])
    for (let at = 0; at < pairs.length; at += 2) if (pairs[at] === task && pairs[at + 1] === version) return
    pairs.push(task, version)
  }

  private recallAll(): void {
    const { lent, lentBefore } = this
    this.recalls.broadcast(ALL)
    this.lent = new Map()
    this.lentBefore = false
    this.step.onUndo(() => Object.assign(this, { lent, lentBefore }))
  }
}

function nameOf(about: string, version: Version): string {
  return version === null ? about : slotKey(version, about)
}
