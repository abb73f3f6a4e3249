import { WeirError } from '../../base/errors.js'
import { userFrames } from '../../base/stack.js'
import type { Frame } from './stock-frames.js'
import type { Written } from './stock-watch.js'

// A pipeline is subscribed afresh at every barrier, so an operator that remembers anything would forget it.

/** What may be on the stack at a source's subscription. Those that hold messages hand them on before they complete. */
const PRIMITIVES = setOf(
  'map filter tap ignoreElements defer innerFrom merge mergeMap mergeInternals bufferTime observeOn',
)
/** What may be written: those, and the ones that are built of them and remember nothing. */
const COMPOSITES = setOf(
  'mapTo pluck timestamp partition mergeWith mergeAll mergeMapTo concatAll concatMap concatMapTo delay delayWhen',
)

const ADVICE: [operators: RegExp, advice: string][] = [
  [
    /scan|^(reduce|count|min|max|pairwise|every|isEmpty|last|takeLast|single)$/i,
    'Keep the state with foldInto() or perKey().',
  ],
  [/^(toArray|window)/, 'For windows, use aggregate().'],
  [/^buffer/, 'For batches, use bufferTime(span) or bufferTime(span, null, size); for windows, aggregate().'],
  [/^distinct/, 'Use dedupe() or dropStale().'],
  [/^(combine|withLatestFrom|zip|forkJoin|sequenceEqual|race)/, 'Use join(), or merge().'],
  [/^(switch|exhaust|expand)/, 'Use enrich() or concatMap().'],
  [/^(debounce|throttle|audit|sample|timeInterval)/, 'Use perKey() with a timer.'],
  [/^timeout/, "Use it inside concatMap(), or use enrich()'s timeout; for a key that goes quiet, perKey()."],
  [/^groupBy/, "Weir's operators work by key already; to change the key, use rekey()."],
  [/^(share|connect|refCount)/i, 'To send messages down several pipelines, use branch().'],
  [
    /^(catchError|retry|repeat|onErrorResumeNext|(de)?materialize)/,
    "Use it inside concatMap(), or use enrich(). Weir retries and dead-letters a failed message itself: see the job's retry option.",
  ],
  [/^(finalize|using|tap)/, 'It would run at every commit. For work outside the job, use effect().'],
  [
    /^(concat|startWith|endWith|defaultIfEmpty|throwIfEmpty|subscribeOn|schedule)/,
    'A source has no start or end. Combine sources with merge(), and keep first values with perKey().',
  ],
]

export interface StockUse {
  readonly synchronous: boolean
  /** Whether there is an operator that emits an empty batch when it is completed. */
  readonly batches: boolean
}

/** Throws if one of the operators that the pipeline subscribed to at once would go wrong. */
export function judgeWritten(operators: readonly Written[]): void {
  const refused = operators.find(({ name }) => !PRIMITIVES.has(name) && !COMPOSITES.has(name))
  if (!refused) return
  const error = refusal(refused.name)
  const frames = userFrames(refused.place).map((frame) => `\n    ${frame}`)
  error.stack = `${error.name}: ${error.message}${frames.join('')}`
  throw error
}

/**
 * Judges the RxJS operators between a source and the pipeline's end, from the stack at the source's
 * subscription: it holds a frame for each of them, wherever they were made. Throws if one would go wrong.
 */
export function judgeOperators(stack: readonly Frame[]): StockUse {
  const end = stack.findLastIndex(({ owner, functionName }) => owner === 'weir' && functionName === 'open')
  const frames = stack.slice(0, end)
  const subscribes = frames.filter(({ isSubscribe }) => isSubscribe)
  if (end < 0 || subscribes.length === 0 || subscribes.some(({ owner }) => owner === 'user'))
    throw unreadable()

  const names = frames.flatMap(({ operator }) => operator ?? [])
  const refused = names.findLast((name) => !PRIMITIVES.has(name))
  if (refused) throw refusal(refused === 'scanInternals' ? 'scan() or reduce()' : refused)

  // merge() is a mergeMap over the sources themselves, and holds nothing.
  const merges = frames.filter(({ owner, functionName }) => owner === 'rxjs' && functionName === 'doInnerSub')
  const count = (name: string): number => names.filter((other) => other === name).length
  const custom = frames.some(({ owner }) => owner === 'user')
  const batches = count('bufferTime') > 0
  return {
    synchronous: !custom && !batches && count('observeOn') === 0 && count('mergeMap') === merges.length,
    batches,
  }
}

function refusal(operator: string): WeirError {
  const advice =
    ADVICE.find(([operators]) => operators.test(operator))?.[1] ??
    'Use filter() to pass messages over, and perKey() to remember things.'
  const call = operator.endsWith(')') ? operator : `${operator}()`
  return new WeirError(
    `RxJS's ${call} cannot be used here: its result would depend on where commits and restarts fall. ${advice}`,
  )
}

function unreadable(): WeirError {
  return new WeirError(
    "the pipeline's RxJS operators cannot be checked, as they do not come from the package rxjs 7. " +
      "Import them from 'rxjs', and leave that package out of any bundle.",
  )
}

function setOf(names: string): Set<string> {
  return new Set(names.split(' '))
}
