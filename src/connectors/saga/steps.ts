import { isObservable, type Observable } from 'rxjs'
import { WeirError } from '../../base/errors.js'
import {
  badOption,
  checkFunction,
  checkOptions,
  flag,
  parseDuration,
  type Duration,
} from '../../base/options.js'
import type { Message, NoExtraFields, Publishable } from '../../declarations/message.js'
import { checkKind, checkName, type Topic } from '../../declarations/topic.js'
import type { Rules, StepRule } from './progress.js'

interface Command<Start, Replies, Value, Roles, Event> {
  readonly to: Topic<string, Value, Roles>
  /** Gets the value that started the saga, and the values of the steps' successes by name. */
  readonly value: ((start: Start, replies: Replies) => Event) & NoInfer<NoExtraFields<Event, Value>>
}

/** A saga's steps so far. `Replies` has the type of each one's success. */
export interface Steps<Start, Replies> {
  add<
    const Name extends string,
    Reply,
    Value,
    Roles,
    const Event extends Publishable<Value, Roles>,
    UndoValue,
    UndoRoles,
    const UndoEvent extends Publishable<UndoValue, UndoRoles>,
  >(
    name: Name extends keyof Replies ? never : Name,
    step: {
      readonly command: Command<Start, Replies, Value, Roles, Event>
      readonly success: Observable<Message<Reply>>
      readonly failure?: Observable<Message>
      readonly timeout: Duration
      readonly compensation?: Command<
        Start,
        Partial<Replies> & Record<Name, NoInfer<Reply>>,
        UndoValue,
        UndoRoles,
        UndoEvent
      > & {
        readonly success: Observable<Message>
        /** The wait before it is first sent again. Default: the step's. */
        readonly timeout?: Duration
      }
      /** The names that it had before, the first one first. */
      readonly formerly?: string | readonly string[]
      /** Only sagas that have already started run it. */
      readonly retired?: boolean
    },
  ): Steps<Start, Replies & Record<Name, Reply>>
}

/** A command or a compensation. */
export interface Request {
  readonly to: Topic
  readonly value: (start: unknown, replies: Record<string, unknown>) => unknown
  readonly success: Observable<Message>
  readonly timeoutMs: number
}

export interface Step extends StepRule {
  /** The first name that it had, then every other. */
  readonly names: readonly string[]
  readonly command: Request
  readonly failure: Observable<Message> | undefined
  readonly compensation: Request | undefined
}

type Given = Readonly<Record<string, unknown>>

class StepList {
  constructor(
    private readonly saga: string,
    readonly steps: readonly Step[],
  ) {}

  add(name: string, given: Given): StepList {
    checkName(`The name of a step of saga '${this.saga}'`, name, 100)
    return new StepList(this.saga, [
      ...this.steps,
      stepOf(`step '${name}' of saga '${this.saga}'`, name, given),
    ])
  }
}

/** Checks a declaration, as jobs run without a type check. */
export function rulesOf(name: string, declare: unknown, keepMs: number | undefined): Rules<Step> {
  checkFunction('The second argument of saga()', declare)
  const list = (declare as (steps: StepList) => unknown)(new StepList(name, []))
  if (!(list instanceof StepList) || list.steps.every(({ retired }) => retired)) {
    throw new WeirError(
      `saga '${name}' has no steps. Return them, as in (steps) => steps.add('charge', { … }).`,
    )
  }
  const byName = new Map<string, Step>()
  const streams = new Map<unknown, string>()
  for (const step of list.steps) {
    for (const known of step.names) {
      if (byName.has(known)) throw new WeirError(`saga '${name}' uses the step name '${known}' twice.`)
      byName.set(known, step)
    }
    for (const [kind, stream] of repliesOf(step)) {
      const use = `${REPLY_OPTIONS[kind]} of '${step.name}'`
      if (streams.has(stream)) {
        throw new WeirError(
          `saga '${name}' has one stream as both ${streams.get(stream)} and ${use}. Tell them apart with filter().`,
        )
      }
      streams.set(stream, use)
    }
  }
  return { name, steps: list.steps, byName, keepMs }
}

const REPLY_OPTIONS = { success: 'success', failure: 'failure', undone: 'compensation.success' }
export type ReplyKind = keyof typeof REPLY_OPTIONS

export function repliesOf({ command, failure, compensation }: Step): [ReplyKind, Observable<Message>][] {
  const replies: [ReplyKind, Observable<Message>][] = [['success', command.success]]
  if (failure) replies.push(['failure', failure])
  if (compensation) replies.push(['undone', compensation.success])
  return replies
}

function stepOf(where: string, name: string, given: Given): Step {
  checkOptions(where, given, [
    'command',
    'success',
    'failure',
    'timeout',
    'compensation',
    'formerly',
    'retired',
  ])
  const { success, failure, timeout, compensation, formerly = [] } = given
  const former = [formerly].flat() as string[]
  for (const known of former) checkName(`formerly of ${where}`, known, 100)
  checkOptions(`command of ${where}`, given.command, ['to', 'value'])
  const command = {
    ...destinationOf(`command of ${where}`, given.command as Given),
    success: streamOf(`success of ${where}`, success),
    timeoutMs: timeoutOf(where, timeout),
  }
  return {
    name,
    names: [...former, name],
    retired: flag(`retired of ${where}`, given.retired),
    timeoutMs: command.timeoutMs,
    command,
    failure: failure === undefined ? undefined : streamOf(`failure of ${where}`, failure),
    compensation:
      compensation === undefined
        ? undefined
        : compensationOf(`compensation of ${where}`, compensation as Given, timeout),
  }
}

function compensationOf(where: string, given: Given, stepTimeout: unknown): Request {
  checkOptions(where, given, ['to', 'value', 'success', 'timeout'])
  const { to, value } = destinationOf(where, given)
  if (to.filled.id === undefined) {
    throw new WeirError(
      `The ${where} goes to ${to.name}, which has no id field, so its receiver could not tell a retry from a ` +
        `new request. Add event_id to its schema, or name a field, as in topic('${to.name}', …, { id: 'request_id' }).`,
    )
  }
  const success = streamOf(`success of the ${where}`, given.success)
  return { to, value, success, timeoutMs: timeoutOf(`the ${where}`, given.timeout ?? stepTimeout) }
}

function destinationOf(where: string, { to, value }: Given): Pick<Request, 'to' | 'value'> {
  checkKind(`"to" in the ${where}`, to, 'topic')
  checkFunction(`"value" in the ${where}`, value)
  return { to, value } as Request
}

function streamOf(where: string, value: unknown): Observable<Message> {
  if (isObservable(value)) return value as Observable<Message>
  throw badOption(where, "one of run's sources, or a pipeline from one", value)
}

function timeoutOf(where: string, value: unknown): number {
  const ms = parseDuration(`timeout of ${where}`, value)
  if (ms === 0) throw badOption(`timeout of ${where}`, 'above zero', value)
  return ms
}
