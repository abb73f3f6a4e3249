import { filter, map, merge, type Observable, type OperatorFunction } from 'rxjs'
import { badOption, checkOptions, optionalDuration, type Duration } from '../../base/options.js'
import type { Change, Message } from '../../declarations/message.js'
import type { Table } from '../../declarations/topic.js'
import { foldInto, perKey, publishTo, type KeyContext } from '../../index.js'
import { pack } from '../../values/any-value.js'
import { outgoingOf, type Outgoing } from './commands.js'
import { advance, type Input } from './machine.js'
import { dueOf, rowOf, type Rules } from './progress.js'
import { STATE, type SagaState } from './state.js'
import { repliesOf, rulesOf, type ReplyKind, type Step, type Steps } from './steps.js'
import { isSagaTable, type SagaRow } from './table.js'

export interface SagaOptions {
  /** How long a saga that has ended, and waits for no reply, stays after its last change. Default: for ever. */
  readonly keep?: Duration
}

const TIMER = 'saga'
const LONGEST_REASON = 500

/** A reply carries what it stands for, also on its way to another partition. */
type Incoming = Message & { readonly sagaReply?: { readonly kind: ReplyKind; readonly step: string } }

interface RowChange {
  readonly row: SagaRow | null
  readonly version: number
}

/** Runs a saga for each key that comes down the pipeline. It shows them in `table`, and emits each change. */
export function saga<M extends Message, Name extends string>(
  table: Table<Name, SagaRow>,
  declare: (steps: Steps<M['value'], unknown>) => Steps<M['value'], unknown>,
  options: SagaOptions = {},
): OperatorFunction<M, Change<SagaRow, Name>> {
  if (!isSagaTable(table) || table.expireAfterMs !== undefined)
    throw badOption('The first argument of saga()', 'a sagaTable()', table)
  checkOptions('saga()', options, ['keep'])
  const rules = rulesOf(table.name, declare, optionalDuration(`keep of saga '${table.name}'`, options.keep))
  const replies = rules.steps.flatMap((step) =>
    repliesOf(step).map(([kind, stream]) => {
      const sagaReply = { kind, step: step.name }
      return stream.pipe(map((message): Incoming => ({ ...message, sagaReply })))
    }),
  )

  return (starts) =>
    merge(starts, ...replies).pipe(
      perKey<Incoming, SagaState, Outgoing | RowChange>({
        name: `${table.name}.saga`,
        state: STATE,
        onMessage: (message, context) => handle(rules, inputOf(message), context),
        onTimer: (_, context) => handle(rules, { kind: 'tick' }, context),
      }),
      map(spareRetry),
      (decided) => published(rules, decided),
      filter((message): message is Message<RowChange> => 'row' in message.value),
      // The versions of the replies are those of other topics, and would make rows look stale downstream.
      map((message) => ({ ...message, version: message.value.version })),
      foldInto(table, (_, { value }) => value.row),
    )
}

function inputOf({ sagaReply, value, id }: Incoming): Input {
  if (!sagaReply) return { kind: 'start', value: pack(value), id: id ?? '' }
  const { kind, step } = sagaReply
  if (kind === 'success') return { kind, step, value: pack(value) }
  if (kind === 'undone') return { kind, step }
  const { reason } = (value ?? {}) as { reason?: unknown }
  return {
    kind,
    step,
    why: reason && typeof reason === 'string' ? reason.slice(0, LONGEST_REASON) : undefined,
  }
}

function handle(
  rules: Rules<Step>,
  input: Input,
  context: KeyContext<SagaState, Outgoing | RowChange>,
): void {
  const { key, now } = context
  const before = context.state as SagaState | undefined
  const transition = advance(rules, before, input, now)
  const saga = transition ? transition.saga : before
  const due = saga ? dueOf(rules, saga) : undefined
  if (due !== (before && input.kind !== 'tick' ? dueOf(rules, before) : undefined)) {
    if (due === undefined) context.clearTimer(TIMER)
    else context.setTimer(TIMER, due)
  }
  if (!transition) return
  context.setState(transition.saga)
  if (!saga) return context.emit({ row: null, version: Math.max(before!.version + 1, now) })
  for (const send of transition.sends) context.emit(outgoingOf(rules, key, saga, send))
  context.emit({ row: rowOf(rules, saga), version: saga.version })
}

/**
 * `--no-resend` mutes all that follows from an old record, a chain of timers included. A compensation that is
 * unconfirmed once the job has caught up is still owed, so its retry goes out as a message that no record caused.
 */
function spareRetry(message: Message<Outgoing | RowChange>): Message<Outgoing | RowChange> {
  if (!('again' in message.value && message.value.again)) return message
  const { key, value, timestamp, topic } = message
  return { key, value, timestamp, topic, headers: {}, partition: -1, offset: -1 }
}

/** One `publishTo` for each topic, so that all of them are checked when the job starts. */
function published<M extends Message<Outgoing | RowChange>>(
  rules: Rules<Step>,
  decided: Observable<M>,
): Observable<M> {
  const topics = rules.steps.flatMap(({ command, compensation }) =>
    [command.to, compensation?.to ?? []].flat(),
  )
  return [...new Set(topics)].reduce(
    (stream, topic) =>
      stream.pipe(
        publishTo(topic, ({ value }: M) => ('to' in value && value.to === topic ? value.event : null)),
      ),
    decided,
  )
}
