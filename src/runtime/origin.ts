import { inspect } from 'node:util'
import type { Message } from '../declarations/message.js'
import { ORIGIN } from '../operators/step.js'
import { RecordCursor } from '../records/record-cursor.js'

/** The record that a message came from. It outlives changes to the message, for parking and dead letters. */
export class Origin {
  /** The message as it was read, once it has been. */
  message: Message | undefined = undefined

  constructor(
    readonly topic: string,
    readonly partition: number,
    readonly offset: number,
    readonly timestamp: number,
    /** Holds the record's key, value and headers from `start` to `end`, unless there was no record. */
    readonly bytes: Buffer | undefined,
    readonly start: number,
    readonly end: number,
    /** Tells apart the messages that came of one record. */
    readonly trail: string,
  ) {}

  static of(message: Message): Origin | undefined {
    return (message as { [ORIGIN]?: Origin })[ORIGIN]
  }

  /** For a message that a user built from nothing. */
  static unknown({ topic, partition, offset, timestamp }: Message): Origin {
    const whole = (value: number): number => (Number.isSafeInteger(value) ? value : -1)
    return new Origin(String(topic), whole(partition), whole(offset), whole(timestamp), undefined, 0, 0, '')
  }

  /** The same for every run over the same input. */
  get id(): string {
    return `${this.topic}:${this.partition}:${this.offset}${this.trail}`
  }

  fork(label: string): Origin {
    const { topic, partition, offset, timestamp, bytes, start, end, trail } = this
    const fork = new Origin(topic, partition, offset, timestamp, bytes, start, end, `${trail}/${label}`)
    fork.message = this.message
    return fork
  }

  record(): RecordCursor | undefined {
    return (
      this.bytes && new RecordCursor().openBody(this.bytes, this.start, this.end, this.offset, this.timestamp)
    )
  }

  [inspect.custom](): string {
    return this.id
  }
}
