import type { Omitting } from './roles.js'
import type { Channel, Table } from './topic.js'

export type DeepReadonly<T> = T extends Uint8Array | Date | ((...args: never[]) => unknown)
  ? T
  : T extends object
    ? { readonly [K in keyof T]: DeepReadonly<T[K]> }
    : T

/** What flows through a job. To change one, copy it: `{ ...message, value }`. */
export interface Message<Value = unknown, Name extends string = string> {
  readonly key: string
  readonly value: Value
  readonly version?: number | undefined
  readonly id?: string | undefined
  /** Event time, in milliseconds. */
  readonly timestamp: number
  readonly headers: Readonly<Record<string, string>>
  readonly topic: Name
  readonly partition: number
  readonly offset: number
}

/** The messages of a topic or table. A table's value is null for a delete. */
export type MessageOf<C> =
  C extends Table<infer Name, infer Row>
    ? Message<DeepReadonly<Row> | null, Name>
    : C extends Channel<infer Name, infer Value>
      ? Message<DeepReadonly<Value>, Name>
      : never

/** A row that was written, or deleted if `value` is null. The rest is that of the message that caused it. */
export interface Change<Row = unknown, Name extends string = string> extends Message<
  DeepReadonly<Row> | null,
  Name
> {
  readonly previous: DeepReadonly<Row> | undefined
}

type FieldOfAny<Shape> = Shape extends unknown ? keyof Shape : never
type ExtraFields<Given, Shape> = Given extends object ? Exclude<keyof Given, FieldOfAny<Shape>> : never

/** Intersected with a callback's type, makes it a compile error to return a field that `Shape` does not have. */
export type NoExtraFields<Given, Shape> = [ExtraFields<Given, Shape>] extends [never]
  ? unknown
  : { readonly fieldNotInTheSchema: ExtraFields<Given, Shape> }

type Filled = 'key' | 'event_id'

/** An event in which Weir may fill in the key and the id. `Roles` are the fields that the topic names for them. */
export type Publishable<Value, Roles = never> = DeepReadonly<Omitting<Value, Filled | (Roles & string)>>
