import type { Observable, OperatorFunction } from 'rxjs'
import { Fatal } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import type { Step, StepOptions } from './step.js'

export type Setup<In, Out> = (step: Step<Out>) => (message: In) => void

/** The task whose pipeline is being piped. */
export interface Builder {
  attach<In extends Message, Out>(
    options: StepOptions,
    setup: Setup<In, Out>,
    source: Observable<In>,
  ): Observable<Out>
  fork<In>(source: Observable<In>, branches: readonly OperatorFunction<In, unknown>[]): Observable<unknown>
}

// On the global object, as the command and a project may each have their own copy of this package.
const BUILDER = Symbol.for('weir.builder')
const shared = globalThis as { [BUILDER]?: Builder | undefined }

/** Makes an operator. `setup` is called once for each task, and returns the handler of its messages. */
export function operator<In extends Message, Out>(
  options: StepOptions,
  setup: Setup<In, Out>,
): OperatorFunction<In, Out> {
  return (source) => builderFor(options.kind).attach(options, setup, source)
}

export function builderFor(kind: string): Builder {
  const builder = shared[BUILDER]
  if (builder) return builder
  throw new Fatal(
    `${kind}() was piped outside a job's run(), or inside a callback such as mergeMap's. ` +
      'Pipe it directly in run(), where Weir can keep its state.',
  )
}

/** Operators that are piped during `run` attach to `builder`. */
export function building<T>(builder: Builder, run: () => T): T {
  shared[BUILDER] = builder
  try {
    return run()
  } finally {
    shared[BUILDER] = undefined
  }
}
