import { isObservable, merge, Observable, type OperatorFunction, type Subscriber } from 'rxjs'
import { WeirError } from '../base/errors.js'
import type { Inspector } from './pipeline.js'

/** Sends each message of `source` down every branch, over one subscription to it. */
export function fork<In>(
  source: Observable<In>,
  branches: readonly OperatorFunction<In, unknown>[],
  inspector: Inspector | undefined,
): Observable<unknown> {
  let mouths: Subscriber<In>[] = []
  let subscribeSource: () => void
  const mouth = new Observable<In>((subscriber) => {
    const [around, inner] = [inspector?.branchSubscribed(), subscribeSource]
    if (around) subscribeSource = () => around(inner)
    mouths.push(subscriber)
  })
  const pipelines = branches.map((branch) => branch(mouth))
  if (!pipelines.every(isObservable))
    throw new WeirError('Each function of branch() must return its pipeline.')
  const merged = merge(...pipelines)
  return new Observable((subscriber) => {
    const own: Subscriber<In>[] = (mouths = [])
    const fanOut = (message: In): void => own.forEach((branch) => branch.next(message))
    subscribeSource = () =>
      relay(source, subscriber, fanOut, () => own.forEach((branch) => branch.complete()))
    subscriber.add(merged.subscribe(subscriber))
    subscribeSource()
  })
}

/** Subscribes on behalf of `subscriber`, which hears of any error, also of one that `next` throws. */
export function relay<T>(
  source: Observable<T>,
  subscriber: Subscriber<never>,
  next: (value: T) => void,
  complete: () => void,
): void {
  const error = (cause: unknown): void => subscriber.error(cause)
  const guarded = (value: T): void => {
    try {
      next(value)
    } catch (cause) {
      error(cause)
    }
  }
  subscriber.add(source.subscribe({ next: guarded, error, complete }))
}
