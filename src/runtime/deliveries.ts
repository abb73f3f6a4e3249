import { BadRecord, SchemaMismatch } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import { stands } from '../history/timeline.js'
import type { Unit } from '../operators/step.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { Envelope } from './envelope.js'
import type { Input, Inputs } from './inputs.js'
import type { Marks } from './marks.js'
import type { MessageReader } from './messages.js'
import { Origin } from './origin.js'
import { readShuffled, sourceEntry, type Parcel } from './parcel.js'
import type { Pipeline } from './pipeline.js'
import type { Route } from './router.js'
import type { Workspace } from './workspace.js'

/** A unit whose message is not state yet: to wait, it has to be stored. */
export interface Delivery extends Unit {
  parcel(): Parcel
}

interface Source {
  readonly name: string
  readonly reader: MessageReader
  readonly enter: Route
  readonly workspace: Workspace
}

class SourceDelivery implements Delivery {
  readonly key: string

  constructor(
    private readonly source: Source,
    private readonly message: Message,
  ) {
    this.key = message.key
  }

  run(): void {
    this.source.enter(this.message)
  }

  giveUp(error: unknown): void {
    this.source.workspace.deadLetter(this.parcel(), error)
  }

  parcel(): Parcel {
    return { entry: this.source.name, key: this.key, envelope: Envelope.around(this.message) }
  }
}

/** Where records become units of work. */
export class Deliveries {
  /** One for each of the task's inputs, but the shuffle topic. */
  private readonly sources: Source[]

  constructor(
    private readonly workspace: Workspace,
    private readonly pipeline: Pipeline,
    inputs: Inputs,
    private readonly marks: Marks | undefined,
  ) {
    this.sources = inputs.all.slice(0, -1).map(({ topic }) => {
      const name = sourceEntry(topic)
      return { name, reader: workspace.readers.of(topic), enter: pipeline.feeds.get(topic)!, workspace }
    })
  }

  /** The work for an input's current record, or undefined if a mark must come first. May throw `Pending`. */
  ofRecord({ index, topic, partition, cursor }: Input): Unit | undefined {
    const source = this.sources[index]
    if (!source) return this.ofShuffled(cursor)
    const { offset, timestamp, bytes, bodyStart, bodyEnd } = cursor
    const origin = new Origin(topic, partition, offset, timestamp, bytes, bodyStart, bodyEnd, '')
    try {
      return new SourceDelivery(source, source.reader.read(cursor, origin))
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error
      return this.ofUnreadable(source, origin, error)
    }
  }

  ofParcel(parcel: Parcel): Delivery {
    return {
      key: parcel.key,
      parcel: () => parcel,
      run: () => this.pipeline.router.deliver(parcel),
      giveUp: (error) => this.workspace.deadLetter(parcel, error),
    }
  }

  private ofShuffled(record: RecordCursor): Unit | undefined {
    const { workspace } = this
    const { stamp, parcel } = readShuffled(record)
    const timeline = workspace.context.rewinds?.timeline ?? []
    if (stamp.epoch < timeline.length && !stands(timeline, { ...stamp, source: parcel.envelope.origin }))
      return { key: '', run: () => void workspace.setAside++ }
    return this.marks?.awaits(stamp.mark, workspace) ? undefined : this.ofParcel(parcel)
  }

  private ofUnreadable({ name, workspace }: Source, origin: Origin, error: BadRecord): Unit {
    // Broken bytes say nothing about this job. Schemas that it cannot read may mean that it is the one at fault.
    if (error instanceof SchemaMismatch) workspace.context.limits.failed(origin.id, error)
    const envelope = new Envelope(origin, undefined)
    return { key: '', run: () => workspace.deadLetter({ entry: name, key: '', envelope }, error) }
  }
}
