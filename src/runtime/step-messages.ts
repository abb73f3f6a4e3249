import type { Observable } from 'rxjs'
import { refusePromise } from '../base/callbacks.js'
import { extensibleCopy } from '../base/copy.js'
import { BadRecord, Pending } from '../base/errors.js'
import { uuidOf } from '../base/uuid.js'
import { asInteger } from '../codecs/keys.js'
import type { Message } from '../declarations/message.js'
import { setAt, valueAt } from '../declarations/roles.js'
import type { Topic } from '../declarations/topic.js'
import { hadFired, isOwed, MUTED } from '../history/orders.js'
import { placeOf, recordId } from '../history/records.js'
import {
  ORIGIN,
  type Format,
  type Held,
  type InputOptions,
  type Mailbox,
  type StepMessages,
} from '../operators/step.js'
import { partitionOf } from '../records/partitioner.js'
import { ENVELOPE, Envelope } from './envelope.js'
import { Origin } from './origin.js'
import { recordOf } from './outgoing.js'
import type { Route, Router } from './router.js'
import type { Workspace } from './workspace.js'

/** One of the streams that feed an operator. */
export interface StepInput {
  readonly source: Observable<Message>
  readonly options: InputOptions
  readonly route: Route
}

/** The part of a step that takes messages in, holds them and sends them out of the task. */
export class MessageStep implements StepMessages {
  // What the operator has asked for.
  readonly inputs: StepInput[] = []
  readonly topics: Topic[] = []

  constructor(
    protected readonly workspace: Workspace,
    private readonly router: Router,
    readonly name: string,
  ) {}

  listen<M extends Message>(
    source: Observable<M>,
    options: InputOptions,
    handle: (message: M) => void,
  ): void {
    this.inputs.push({
      source,
      options,
      route: this.router.keyed(this.nameOf(options.part), handle as Route),
    })
  }

  mailbox<T>(part: string, format: Format<T>, receive: (value: T, key: string) => void): Mailbox<T> {
    return this.router.mailbox(this.nameOf(part), format, receive)
  }

  ownerOf(key: string): number {
    return this.router.ownerOf(key)
  }

  owns(key: string): boolean {
    return this.ownerOf(key) === this.workspace.partition
  }

  hold<M extends Message>(message: M): Held<M> {
    return Envelope.around(message) as Held<M>
  }

  open<M extends Message>(held: Held<M>): M {
    return (held as Envelope).open(this.workspace.readers) as M
  }

  sizeOf(held: Held<Message>): number {
    return (held as Envelope).size
  }

  heldFormat<M extends Message>(): Format<Held<M>> {
    return ENVELOPE as Format<Held<M>>
  }

  fabricate<M extends Message>(sibling: M, topic: string, value: unknown): M {
    // Once a map() has reshaped the values, the topic's schema no longer says what is valid.
    if (Origin.of(sibling)?.message?.value !== sibling.value) return this.imitate(topic, sibling.key, value)
    return this.workspace.readers.of(topic).fabricate(sibling.key, value, this.workspace.now) as M
  }

  imitate<M extends Message>(topic: string, key: string, value: unknown): M {
    return this.workspace.readers.of(topic).imitate(key, value, this.workspace.now) as M
  }

  invent<Value>(key: string, value: Value, cause: string, muted = false): Message<Value> {
    const { name: topic } = this
    const place = { topic, partition: -1, offset: -1 }
    const origin = new Origin(topic, muted ? MUTED : -1, -1, 0, undefined, 0, 0, `/${cause}`)
    const message = { key, value, timestamp: this.workspace.now, headers: {}, ...place, [ORIGIN]: origin }
    return message
  }

  idOf(message: Message, ordinal = 0): string {
    const origin = Origin.of(message) ?? Origin.unknown(message)
    // The record's time tells it from one at the same offset of an earlier topic of that name.
    const time = origin.offset < 0 ? '' : origin.timestamp
    return uuidOf(`${this.workspace.context.plan.group} ${this.name} ${ordinal} ${time} ${origin.id}`)
  }

  isMuted(message: Message): boolean {
    const muting = this.workspace.context.rewinds?.muting
    if (!muting) return false
    const origin = Origin.of(message) ?? Origin.unknown(message)
    if (origin.offset < 0) return origin.partition === MUTED
    if (origin.offset >= (muting.reached[placeOf(origin)] ?? 0)) return false
    return !isOwed(muting, recordId(origin), this.name, this.workspace.context.topology!.feeders)
  }

  get mark(): number {
    return this.workspace.stamp.mark
  }

  isTimerMuted(cause: string, setAt: number): boolean {
    return hadFired(this.workspace.context.rewinds?.muting, cause, setAt)
  }

  publishes(topic: Topic): void {
    this.topics.push(topic)
  }

  publish(topic: Topic, value: unknown, cause: Message, ordinal = 0): void {
    const { workspace } = this
    const { context, outbox, tally, now } = workspace
    const info = context.plan.topics.get(topic.name)
    if (!info) throw new Pending(context.addTopic(topic))
    refusePromise(value, `the event for ${topic.name}`)
    if (typeof value !== 'object' || value === null)
      throw new BadRecord(`an event for ${topic.name} must be an object`)

    const { fields, filled, headers } = topic
    const needsKey = lacks(value, filled.key)
    const needsId = lacks(value, filled.id)
    const event = (needsKey || needsId ? extensibleCopy(value) : value) as Record<string, unknown>
    if (needsKey) setAt(event, filled.key!, filled.integerKey ? asInteger(cause.key) : cause.key)
    if (needsId) setAt(event, filled.id!, this.idOf(cause, ordinal))
    const key = fields.key === undefined || lacks(event, fields.key) ? cause.key : undefined
    const roles = headers && { id: this.idOf(cause, ordinal), version: cause.version, time: cause.timestamp }
    // Not the event's own time: on a replay, retention would count from that and delete the record at once.
    const record = recordOf(topic, context.codecs.of(topic), { key, value: event, roles }, now)
    if (this.isMuted(cause)) return tally.add('muted')
    outbox.add(info, partitionOf(record.key, info.partitions), record)
    tally.add('published')
  }

  deadLetter(held: Held<Message>, key: string, error: unknown, part?: string): void {
    this.workspace.deadLetter({ entry: this.nameOf(part), key, envelope: held as Envelope }, error)
  }

  onRedrive<M extends Message>(part: string, handle: (message: M) => void): void {
    this.router.anywhere(this.nameOf(part), handle as Route)
  }

  protected nameOf(part: string | undefined): string {
    return part === undefined ? this.name : `${this.name}/${part}`
  }
}

function lacks(event: object, path: string | undefined): boolean {
  return path !== undefined && (valueAt(event, path) ?? null) === null
}
