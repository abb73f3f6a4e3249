import { EventEmitter } from 'node:events'
import * as rxjs from 'rxjs'
import * as legacy from 'rxjs/operators'
import { describe, expect, test } from 'vitest'
import { foldInto, job } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { count, counts, event, left, seen, trace, traces } from '../support/events.js'

const { asapScheduler, EMPTY, identity, map, merge, NEVER, of, Subject, timer } = rxjs
const words = (text) => text.trim().split(/\s+/)
const later = (value) => Promise.resolve(value)
const piped =
  (...args) =>
  (operator, source) =>
    source.pipe(operator(...args))
const inner = (operator, source) => source.pipe(map(later), operator())
const each = (names, use) => Object.fromEntries(words(names).map((name) => [name, use]))
const fixed = { key: 'fixed', value: { text: 'x' } }

/** Each must hand on the messages that it is given, or `fixed` in place of each. */
const ALLOWED = {
  ...each('map', piped(identity)),
  ...each('filter', piped(Boolean)),
  ...each(
    'tap',
    piped(() => {}),
  ),
  ...each('concatMap mergeMap flatMap', piped(later)),
  ...each('concatAll mergeAll', inner),
  ...each('concatMapTo mergeMapTo', piped(of(fixed))),
  ...each('mapTo', piped(fixed)),
  ...each('mergeWith operators.merge', piped(EMPTY)),
  delay: piped(0),
  delayWhen: piped(later),
  observeOn: piped(asapScheduler),
  bufferTime: (bufferTime, source) => source.pipe(bufferTime(5, null, 2), rxjs.mergeAll()),
  timestamp: (timestamp, source) =>
    source.pipe(
      timestamp(),
      map(({ value }) => value),
    ),
  pluck: (pluck, source) =>
    source.pipe(
      map((it) => ({ it })),
      pluck('it'),
    ),
  ignoreElements: (ignoreElements, source) => merge(source, source.pipe(ignoreElements())),
  merge: (merge, source) => merge(source, EMPTY),
  partition: (partition, source) => merge(...partition(source, ({ version }) => version % 2)),
  'operators.partition': (partition, source) => merge(...partition(({ version }) => version % 2)(source)),
  defer: (defer, source) => defer(() => source),
  iif: (iif, source) => iif(() => true, source, EMPTY),
  from: (from, source) => from(source),
  pipe: (pipe, source) => source.pipe(pipe(map(identity), rxjs.filter(Boolean))),
  identity: (identity, source) => source.pipe(identity),
  EMPTY: (EMPTY, source) => merge(source, EMPTY),
  empty: (empty, source) => merge(source, empty()),
}

/** Refused by name, with the line. */
const OPERATORS = {
  ...each(
    `auditTime bufferCount debounceTime elementAt repeat retry sampleTime skip skipLast take takeLast throttleTime
     timeout windowCount windowTime defaultIfEmpty endWith startWith`,
    piped(2),
  ),
  ...each(
    `count dematerialize distinct distinctUntilChanged first isEmpty last materialize max min pairwise share
     shareReplay single throwIfEmpty timeInterval toArray refCount`,
    piped(),
  ),
  ...each(
    `audit bufferWhen catchError debounce every exhaustMap expand finalize find findIndex groupBy mergeScan reduce
     repeatWhen retryWhen scan skipWhile switchMap switchScan takeWhile throttle windowWhen`,
    piped(() => NEVER),
  ),
  ...each(
    `buffer combineLatestWith concatWith raceWith sample sequenceEqual skipUntil switchMapTo takeUntil window
     withLatestFrom zipWith operators.combineLatest operators.concat operators.race operators.zip`,
    piped(NEVER),
  ),
  ...each('combineAll combineLatestAll exhaust exhaustAll switchAll zipAll', inner),
  ...each(
    'bufferToggle windowToggle',
    piped(NEVER, () => NEVER),
  ),
  connect: piped(identity),
  distinctUntilKeyChanged: piped('key'),
  subscribeOn: piped(asapScheduler),
  timeoutWith: piped(1000, EMPTY),
  concat: (concat, source) => concat(source, EMPTY),
  scheduled: (scheduled, source) => scheduled(source, asapScheduler),
}
const ALIASES = { combineAll: 'combineLatestAll', exhaust: 'exhaustAll', shareReplay: 'share' }

const beside =
  (...args) =>
  (create, source) =>
    merge(source, create(...args))
const EMITS = /emits with no input/
const ENDLESS = /does not complete.*perKey\(\)/

/** Refused for what they do. */
const OTHERS = [
  [
    /RxJS's \w+\(\).*join\(\)/,
    each('combineLatest forkJoin race zip', (create, source) => create([source, NEVER])),
  ],
  [
    /RxJS's onErrorResumeNext\(\).*retry option/,
    {
      onErrorResumeNext: (create, source) => create(source, EMPTY),
      ...each('onErrorResumeNextWith operators.onErrorResumeNext', piped(EMPTY)),
    },
  ],
  [
    /RxJS's using\(\).*effect\(\)/,
    {
      using: (using, source) =>
        using(
          () => {},
          () => source,
        ),
    },
  ],
  [
    /does not subscribe to left at once.*branch\(\)/,
    {
      ...each('publish publishBehavior publishLast publishReplay', piped()),
      multicast: piped(() => new Subject()),
      connectable: (connectable, source) => connectable(source),
    },
  ],
  [
    EMITS,
    {
      of: beside(fixed),
      range: (range, source) => merge(source, range(1, 2).pipe(map(() => fixed))),
      timer: (_, source) => merge(source, timer(1).pipe(map(() => fixed))),
      pairs: beside({ a: 1 }),
      generate: beside(
        0,
        (at) => at < 1,
        (at) => at + 1,
      ),
      bindCallback: (bind, source) => merge(source, bind((done) => done(fixed))()),
      bindNodeCallback: (bind, source) => merge(source, bind((done) => done(null, fixed))()),
    },
  ],
  [
    ENDLESS,
    {
      interval: beside(5000),
      never: beside(),
      NEVER: (NEVER, source) => merge(source, NEVER),
      fromEvent: beside(new EventEmitter(), 'change'),
      fromEventPattern: beside(() => {}),
      ...each('Subject AsyncSubject BehaviorSubject ReplaySubject', (Class, source) =>
        merge(source, new Class()),
      ),
    },
  ],
  [/thrown at once/, { throwError: beside(() => new Error('thrown at once')) }],
  [/requestAnimationFrame/, { animationFrames: beside() }],
]

const NOT_OPERATORS = words(`
  Observable ConnectableObservable observable asap asapScheduler async asyncScheduler queue queueScheduler
  animationFrame animationFrameScheduler VirtualTimeScheduler VirtualAction Scheduler Subscription Subscriber
  Notification NotificationKind noop isObservable lastValueFrom firstValueFrom ArgumentOutOfRangeError EmptyError
  NotFoundError ObjectUnsubscribedError SequenceError TimeoutError UnsubscriptionError config`)

const exported = Object.fromEntries(
  [
    ...Object.entries(rxjs),
    ...Object.entries(legacy)
      .filter(([name, value]) => rxjs[name] !== value)
      .map(([name, value]) => [`operators.${name}`, value]),
  ].filter(([name]) => !/(^|\.)(default|__esModule|exports)$/.test(name)),
)

const using = (name, use, ...after) =>
  job({ name: 'stock', from: { left }, run: ({ left }) => use(exported[name], left).pipe(...after) })

test('every export of RxJS is classified here, once', () => {
  const classified = [ALLOWED, OPERATORS, ...OTHERS.map(([, uses]) => uses)].flatMap(Object.keys)
  expect([...classified, ...NOT_OPERATORS].sort()).toEqual(Object.keys(exported).sort())
})

test.each(Object.entries(ALLOWED))(
  '%s gives one result wherever barriers and restarts fall',
  async (name, use) => {
    const constant = name.endsWith('To')
    const t = await testJob(using(name, use, constant ? foldInto(counts, count) : foldInto(traces, trace)))
    await t.send(
      left,
      [1, 2, 3, 4].flatMap((version) => [event('a', version), event('b', version)]),
    )
    expect(seen(t, constant ? counts : traces)).toEqual(
      constant ? { fixed: 8 } : { a: '1 2 3 4', b: '1 2 3 4' },
    )
    await t.shake({ runs: 6, shuffle: false, repeats: false })
  },
)

test.each(Object.entries(OPERATORS))('%s is refused, with its line and what to use', async (name, use) => {
  const error = await testJob(using(name, use)).catch((error) => error)
  expect(error.message).toContain(
    `RxJS's ${ALIASES[name] ?? name.replace('operators.', '')}() cannot be used`,
  )
  expect(error.message).toMatch(/(perKey|aggregate|dedupe|join|enrich|rekey|branch|effect)\(\)/)
  expect(error.stack.split('\n')[1]).toMatch(/rxjs-exports\.test\.ts:\d+/)
})

describe('is refused:', () => {
  const cases = OTHERS.flatMap(([reason, uses]) =>
    Object.entries(uses).map(([name, use]) => [name, use, reason]),
  )
  test('whatever never completes', async () => {
    // Each takes a second to give up on, so they go side by side.
    const endless = cases.filter(([, , reason]) => reason === ENDLESS)
    await Promise.all(
      endless.map(([name, use]) => expect(testJob(using(name, use)), name).rejects.toThrow(ENDLESS)),
    )
  })
  test.each(cases.filter(([, , reason]) => reason !== ENDLESS))('%s', (name, use, reason) =>
    expect(testJob(using(name, use))).rejects.toThrow(reason),
  )
})
