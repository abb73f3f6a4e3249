import { BadRecord, UnknownFormat } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import type { Format, Mailbox } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { partitionOfHash } from '../records/partitioner.js'
import { tracing, type Scene } from '../tracing/index.js'
import { Envelope } from './envelope.js'
import { Origin } from './origin.js'
import type { Parcel } from './parcel.js'
import type { Workspace } from './workspace.js'

export type Route = (message: Message) => void

/** A mailbox's value travels as an envelope with no record in it. */
const NO_ORIGIN = new Origin('', -1, -1, 0, undefined, 0, 0, '')
const draft = new ByteWriter()

/** The named places at which things enter one task's pipeline, and the way to those of other tasks. */
export class Router {
  private readonly entries = new Map<string, (parcel: Parcel) => void>()
  private lastHash = 0
  private lastOwner = 0

  constructor(
    private readonly workspace: Workspace,
    private readonly scene: Scene,
  ) {}

  get size(): number {
    return this.entries.size
  }

  has(entry: string): boolean {
    return this.entries.has(entry)
  }

  deliver(parcel: Parcel): void {
    const enter = this.entries.get(parcel.entry)
    if (!enter)
      throw new BadRecord(`the message was on its way to "${parcel.entry}", which the job no longer has`)
    enter(parcel)
  }

  ownerOf(key: string): number {
    const { state, context } = this.workspace
    const { hash } = state.key.set(key)
    // Each operator asks about the same key in turn, and a division is slow.
    if (hash !== this.lastHash)
      this.lastOwner = partitionOfHash((this.lastHash = hash), context.plan.partitions)
    return this.lastOwner
  }

  /** An entry that takes a message in whichever task it is. */
  anywhere(entry: string, handle: Route): Route {
    this.entries.set(entry, ({ envelope }) => handle(envelope.open(this.workspace.readers)))
    return handle
  }

  /** An entry that takes a message only in the task that owns its key, and otherwise forwards it there. */
  keyed(entry: string, handle: Route): Route {
    const { workspace } = this
    const route: Route = (message) => {
      const { key } = message
      const owner = this.ownerOf(key)
      if (owner === workspace.partition) handle(message)
      else workspace.forward(owner, { entry, key, envelope: Envelope.around(message) })
    }
    this.anywhere(entry, tracing?.resuming(this.scene, `receive ${entry}`, route) ?? route)
    return route
  }

  mailbox<T>(entry: string, format: Format<T>, receive: (value: T, key: string) => void): Mailbox<T> {
    const { workspace } = this
    this.entries.set(entry, ({ key, envelope }) => {
      const reader = new ByteReader().open(envelope.changes!)
      const version = reader.varint()
      if (version !== format.version) throw new UnknownFormat(`A message for "${entry}"`, version)
      workspace.setAside++
      receive(format.read(reader), key)
    })
    const post = (task: number, key: string, value: T): void => {
      if (task === workspace.partition) return receive(value, key)
      draft.length = 0
      draft.varint(format.version)
      format.write(draft, value)
      workspace.post(task, { entry, key, envelope: new Envelope(NO_ORIGIN, draft.written()) })
    }
    return {
      send: (key, value) => post(this.ownerOf(key), key, value),
      sendTo: (task, value) => post(task, '', value),
      broadcast(value) {
        for (let task = 0; task < workspace.context.plan.partitions; task++) post(task, '', value)
      },
    }
  }
}
