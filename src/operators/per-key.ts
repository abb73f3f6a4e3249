import type { OperatorFunction } from 'rxjs'
import { refusePromise } from '../base/callbacks.js'
import { BadRecord } from '../base/errors.js'
import {
  badOption,
  checkFunction,
  checkOptions,
  optionalDuration,
  parseDuration,
  type Duration,
} from '../base/options.js'
import type { DeepReadonly, Message, Publishable } from '../declarations/message.js'
import type { Schema } from '../declarations/schema.js'
import { checkKind, isChannel, type Table, type Topic } from '../declarations/topic.js'
import { expiring } from './expiry.js'
import { timeText } from './facts.js'
import { KeyTimers } from './key-timers.js'
import { operator } from './operator.js'
import type { Step } from './step.js'
import { TableWriter } from './table-writer.js'

/** One key's state and timers, for the length of one callback. */
export interface KeyContext<State, Out = unknown> {
  readonly key: string
  readonly now: number
  /** Undefined until it is set. */
  readonly state: DeepReadonly<State> | undefined
  /** Null deletes it. */
  readonly setState: (state: DeepReadonly<State> | null) => void
  /** After a duration, or at a time in milliseconds. Replaces the key's timer of that name. */
  readonly setTimer: (name: string, when: Duration | number) => void
  readonly clearTimer: (name: string) => void
  /** Sends a message with this value down the pipeline. */
  readonly emit: (value: Out) => void
  /** Writes an event, as `publishTo` does. */
  readonly publish: <Value, Roles>(
    topic: Topic<string, Value, Roles>,
    event: NoInfer<Publishable<Value, Roles>>,
  ) => void
}

export interface PerKeyOptions<M, State, Out> {
  /** A table, to let others read the state, or a schema to keep it private. */
  readonly state: Table<string, State> | Schema<State>
  readonly onMessage: (message: M, context: KeyContext<NoInfer<State>, Out>) => void
  readonly onTimer?: (name: string, context: KeyContext<NoInfer<State>, Out>) => void
  /** For private state: deletes it once it has not been set for this long. */
  readonly expireAfter?: Duration
  /** Needed for a second `perKey` with private state in one job. */
  readonly name?: string
}

/** Your own state and durable timers for each key. */
export function perKey<M extends Message, State, Out = unknown>(
  options: PerKeyOptions<M, State, Out>,
): OperatorFunction<M, Message<Out>> {
  checkOptions('perKey()', options, ['state', 'onMessage', 'onTimer', 'expireAfter', 'name'])
  const { state, onMessage, onTimer } = options
  const table = isChannel(state) && state.kind === 'table' ? state : undefined
  if (!table && !(state as Schema | undefined)?.definition)
    throw badOption('state of perKey()', 'a table() or a schema', state)
  checkFunction('onMessage of perKey()', onMessage)
  if (onTimer !== undefined) checkFunction('onTimer of perKey()', onTimer)
  const lifetimeMs = optionalDuration('expireAfter of perKey()', options.expireAfter)
  const name = options.name ?? table?.name ?? 'perKey'

  return operator<M, Message<Out>>(
    { kind: 'perKey', name, sends: `any events that "${name}" publishes`, ...(table && { writes: table }) },
    (step) => {
      const states = table
        ? publicStates(step, table, lifetimeMs)
        : privateStates(step, state as Schema<State>, lifetimeMs)
      const run = <Subject>(
        cause: Message,
        what: string,
        callback: (subject: Subject, context: KeyContext<State, Out>) => unknown,
        subject: Subject,
      ): void => {
        const context = new Context<State, Out>(step, cause, states, onTimer && timers)
        try {
          refusePromise(callback(subject, context), what)
        } finally {
          Context.close(context)
        }
      }
      const timers = new KeyTimers(step, (fired) => {
        if (onTimer) run(fired, 'onTimer of perKey()', onTimer, fired.value)
      })
      return (message) => run(message, 'onMessage of perKey()', onMessage, message)
    },
  )
}

interface States<State> {
  get(key: string): DeepReadonly<State> | undefined
  set(cause: Message, previous: DeepReadonly<State> | undefined, state: unknown): void
}

function publicStates<State>(
  step: Step<unknown>,
  table: Table<string, State>,
  lifetimeMs?: number,
): States<State> {
  const rows = new TableWriter(step, table, () => {}, { lifetimeMs })
  return {
    get: (key) => rows.get(key),
    set: (cause, previous, state) => rows.fold(cause.key, previous, state, cause),
  }
}

function privateStates<State>(
  step: Step<unknown>,
  schema: Schema<State>,
  lifetimeMs?: number,
): States<State> {
  const store = expiring(step, step.storeOf(schema), lifetimeMs)
  step.explains((key) => {
    const since = store.writtenAt(key)
    if (since === undefined) return []
    const text = `Its private state last changed at ${timeText(since)}.`
    return [{ kind: 'state', text, details: { since, value: store.get(key) } }]
  })
  return {
    get: (key) => store.get(key) as DeepReadonly<State> | undefined,
    set: ({ key }, _, state) => (state === null ? store.delete(key) : store.put(key, state as State)),
  }
}

/** Its functions work apart from it, and are made only when they are asked for. */
class Context<State, Out> implements KeyContext<State, Out> {
  readonly key: string
  readonly now: number
  state: DeepReadonly<State> | undefined
  readonly #step: Step<Message<Out>>
  readonly #states: States<State>
  readonly #timers: KeyTimers | undefined
  /** Unset once the callback has returned. */
  #open: Message | undefined
  #published = 0

  constructor(
    step: Step<Message<Out>>,
    cause: Message,
    states: States<State>,
    timers: KeyTimers | undefined,
  ) {
    this.key = cause.key
    this.now = step.now
    this.state = states.get(cause.key)
    this.#step = step
    this.#states = states
    this.#timers = timers
    this.#open = cause
  }

  static close<State, Out>(context: Context<State, Out>): void {
    context.#open = undefined
  }

  get setState(): KeyContext<State>['setState'] {
    return (state) => {
      const cause = this.#cause()
      if (state === undefined) throw new BadRecord('setState() takes the new state, or null to delete it')
      this.#states.set(cause, this.state, state)
      this.state = state ?? undefined
    }
  }

  get setTimer(): KeyContext<State>['setTimer'] {
    return (name, when) => {
      const cause = this.#cause()
      if (!this.#timers) throw new BadRecord('setTimer() was called, but perKey() has no onTimer')
      const due = typeof when === 'number' ? when : this.now + parseDuration('The time of setTimer()', when)
      this.#timers.set(cause, name, due)
    }
  }

  get clearTimer(): KeyContext<State>['clearTimer'] {
    return (name) => {
      const { key } = this.#cause()
      this.#timers?.clear(key, name)
    }
  }

  get emit(): KeyContext<State, Out>['emit'] {
    return (value) => {
      const cause = this.#cause()
      this.#step.emit(value === cause.value ? (cause as Message<Out>) : { ...cause, value })
    }
  }

  get publish(): KeyContext<State>['publish'] {
    return (topic, event) => {
      const cause = this.#cause()
      checkKind('The first argument of publish()', topic, 'topic')
      this.#step.publish(topic, event, cause, this.#published++)
    }
  }

  #cause(): Message {
    if (this.#open) return this.#open
    throw new Error("perKey()'s context was used after its callback had returned.")
  }
}
