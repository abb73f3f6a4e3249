import { createRequire } from 'node:module'
import { map, type Observable, type Subscriber } from 'rxjs'
import { framesAbove } from './stock-frames.js'

type Init = (source: Observable<unknown>, subscriber: Subscriber<unknown>) => unknown
type Internal = (...args: never[]) => unknown

const LIFECYCLE = ['complete', 'finalize', 'subscribe', 'unsubscribe']

/** An RxJS operator under the name that the user called it by, with an error whose stack leads to that line. */
export interface Written {
  readonly name: string
  readonly place: Error
}

/**
 * Runs `probe`, and returns the RxJS operators that were both made and subscribed meanwhile, outermost first.
 * A stack at subscription shows only what an operator is built of: skip() as filter(), count() as reduce().
 *
 * With `unbatch`, bufferTime() gives batches of one, so whatever comes out of an empty run is not its doing.
 */
export function watchOperators(probe: () => void, unbatch: boolean): Written[] {
  const subscribed: Written[] = []
  let variant: string | undefined
  const restore = [
    // tap() shows its observer to this helper just before it makes its operator.
    ...replace<(value: unknown) => unknown>('isFunction', 'isFunction', (isFunction) => {
      return function watched(value) {
        const hook = LIFECYCLE.find((name) => (value as Record<string, unknown> | undefined)?.[name])
        if (hook && framesAbove(watched)[0]?.operator === 'tap') variant = `tap({ ${hook} })`
        return isFunction(value)
      }
    }),
    ...replace<(init: Init) => unknown>('lift', 'operate', (operate) => {
      return function watched(init) {
        const written = { name: variant ?? nameOfCaller(watched), place: placeHere() }
        variant = undefined
        return operate((source, subscriber) => {
          subscribed.push(written)
          if (!unbatch || written.name !== 'bufferTime') return init(source, subscriber)
          return void source.pipe(map((value) => [value])).subscribe(subscriber)
        })
      }
    }),
    // Only bufferTime's second argument makes it repeat a timer. Its buffers then overlap, or leave gaps.
    ...replace<(...args: unknown[]) => unknown>('executeSchedule', 'executeSchedule', (schedule) => {
      return function watched(...args) {
        if (args[4] === true && framesAbove(watched)[0]?.operator === 'bufferTime') {
          subscribed.push({
            name: 'bufferTime(span, interval)',
            place: subscribed.at(-1)?.place ?? placeHere(),
          })
        }
        return schedule(...args)
      }
    }),
  ]
  try {
    probe()
  } finally {
    for (const undo of restore) undo()
  }
  return subscribed
}

/** RxJS's CommonJS build looks its helpers up at each call. The project may have a copy of its own. */
function replace<F extends Internal>(file: string, name: string, wrap: (original: F) => F): (() => void)[] {
  return Object.entries(createRequire(import.meta.url).cache)
    .filter(([path]) => path.replaceAll('\\', '/').endsWith(`/rxjs/dist/cjs/internal/util/${file}.js`))
    .map(([, module]) => {
      const exports = module!.exports as Record<string, F>
      const original = exports[name]!
      exports[name] = wrap(original)
      return () => void (exports[name] = original)
    })
}

/** The outermost of the RxJS functions that led straight to this call. */
function nameOfCaller(callee: Internal): string {
  const frames = framesAbove(callee)
  const end = frames.findIndex(({ owner, isSubscribe }) => owner !== 'rxjs' || isSubscribe)
  return frames.slice(0, end).findLast(({ operator }) => operator)?.operator ?? 'an unknown operator'
}

function placeHere(): Error {
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 40
  const place = new Error()
  Error.stackTraceLimit = stackTraceLimit
  return place
}
