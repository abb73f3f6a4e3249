import { WeirError } from '../base/errors.js'
import { isWeirFrame } from '../base/stack.js'

// A pipeline is subscribed afresh at every barrier, so an operator that remembers anything would forget it.

const SYNCHRONOUS = new Set([
  'map',
  'filter',
  'tap',
  'ignoreElements',
  'defer',
  'innerFrom',
  'OperatorSubscriber',
])
/** These may hold messages, but hand them all on before they complete. */
const ASYNCHRONOUS = new Set(['mergeMap', 'mergeInternals', 'bufferTime', 'observeOn'])

const ADVICE: [operators: string, advice: string][] = [
  [
    'scan scanInternals reduce mergeScan switchScan pairwise every',
    'Keep the state with foldInto() or perKey().',
  ],
  ['toArray window windowCount windowTime windowToggle windowWhen', 'For windows, use aggregate().'],
  ['buffer bufferCount bufferToggle bufferWhen', 'For batches, use bufferTime(); for windows, aggregate().'],
  ['distinct distinctUntilChanged', 'Use dedupe() or dropStale().'],
  ['combineLatest withLatestFrom zip forkJoin sequenceEqual race raceWith', 'Use join(), or merge().'],
  ['switchMap exhaustMap expand', 'Use enrich() or concatMap().'],
  ['debounce debounceTime throttle audit sample timeout timeInterval', 'Use perKey() with a timer.'],
  ['groupBy', "Weir's operators work by key already; to change the key, use rekey()."],
  ['share connect refCount ConnectableObservable', 'To send messages down several pipelines, use branch().'],
  [
    'catchError retry retryWhen repeat repeatWhen onErrorResumeNext materialize',
    "Weir retries and dead-letters a failed message itself: see the job's retry option.",
  ],
  ['finalize', 'It would run at every commit.'],
]

const RXJS_FRAME = /[\\/]rxjs[\\/]dist[\\/]\w+[\\/]internal[\\/](?:(operators|observable)[\\/](\w+)\.js)?/

export interface StockUse {
  readonly synchronous: boolean
  /** Whether there is an operator that emits an empty batch when it is completed. */
  readonly batches: boolean
}

/**
 * Judges the RxJS operators between a source and the pipeline's end, from the stack at the source's
 * subscription: it holds a frame for each of them. Throws if one would go wrong.
 */
export function judgeOperators(frames: readonly string[]): StockUse {
  const names = frames.flatMap((frame) => RXJS_FRAME.exec(frame)?.[2] ?? [])
  const refused = names.find((name) => !SYNCHRONOUS.has(name) && !ASYNCHRONOUS.has(name))
  if (refused) throw refusal(refused)

  // merge() is a mergeMap over the sources themselves, and holds nothing.
  const merges = frames.filter((frame) => frame.includes('doInnerSub') && RXJS_FRAME.test(frame)).length
  const count = (name: string): number => names.filter((other) => other === name).length
  const custom = frames.some((frame) => !RXJS_FRAME.test(frame) && !isWeirFrame(frame))
  const batches = count('bufferTime') > 0
  return {
    synchronous: !custom && !batches && count('observeOn') === 0 && count('mergeMap') === merges,
    batches,
  }
}

export function refusal(operator: string): WeirError {
  const advice =
    ADVICE.find(([operators]) => operators.split(' ').includes(operator))?.[1] ??
    'Use filter() to pass messages over, and perKey() to remember things.'
  const name = operator === 'scanInternals' ? 'scan() or reduce' : operator
  return new WeirError(
    `RxJS's ${name}() cannot be used here: its result would depend on where commits and restarts fall. ${advice}`,
  )
}
