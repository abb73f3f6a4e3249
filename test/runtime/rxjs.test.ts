import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import {
  bufferTime,
  catchError,
  concat,
  concatMap,
  defer,
  delay,
  endWith,
  filter,
  map,
  merge,
  mergeAll,
  mergeMap,
  mergeWith,
  Observable,
  of,
  pipe,
  retry,
  scan,
  skip,
  take,
  tap,
  timeout,
  timer,
} from 'rxjs'
import { describe, expect, test } from 'vitest'
import { branch, foldInto, inVersionOrder, job } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { judgeOperators } from '../../src/runtime/probe/stock-operators.js'
import { order } from '../cli/data.js'
import { event, left, right, seen, trace, traces } from '../support/events.js'
import { makeProject, ROOT } from '../support/project.js'

const running = (run) => testJob(job({ name: 'stock', from: { left, right }, run }))
const piping = (operators) => running(({ left, right }) => merge(left, right).pipe(...operators()))
const passing = (source) => new Observable((subscriber) => source.subscribe(subscriber))

test('allows anything inside an inner observable', async () => {
  const guard = pipe(retry(2), timeout(500))
  const t = await piping(() => {
    const fallBack = (message) => catchError(() => of({ ...message, value: { text: 'fallback' } }))
    const call = (message) => {
      let tries = 0
      return defer(async () => (++tries < message.version ? Promise.reject(new Error('down')) : message))
    }
    return [
      concatMap((message) => call(message).pipe(guard, take(1), fallBack(message))),
      foldInto(traces, trace),
    ]
  })
  await t.send(left, [event('a', 1), event('a', 3), event('a', 4)])
  expect(seen(t)).toEqual({ a: '1 3 fallback' })
})

test.each([
  [
    true,
    'map, filter and tap',
    () => [
      pipe(
        map((it) => it),
        filter(Boolean),
      ),
      tap({ next() {}, error() {} }),
    ],
  ],
  [true, 'mergeWith', () => [mergeWith(of())]],
  [false, 'concatMap', () => [concatMap((it) => of(it))]],
  [false, 'delay', () => [delay(1)]],
  [false, 'bufferTime', () => [bufferTime(1), mergeAll()]],
  [false, "an operator of one's own", () => [passing]],
])('synchronous is %s with %s', async (synchronous, _, operators) => {
  const t = await piping(operators)
  expect(t.simulation.context.topology.synchronous).toBe(synchronous)
})

describe('refuses at load', () => {
  const total = scan((sum) => sum + 1, 0)
  let shared
  test.each([
    ['an operator that was made outside run()', /scan\(\)/, (all) => all.pipe(total)],
    ['one inside a composition', /skip\(\)/, (all) => all.pipe(pipe(filter(Boolean), skip(1)), passing)],
    ['one before a stateful operator', /skip\(\)/, (all) => all.pipe(skip(1), foldInto(traces, trace))],
    [
      'one inside branch()',
      /skip\(\)/,
      (all) =>
        all.pipe(
          branch(
            (it) => it,
            (it) => it.pipe(skip(1)),
          ),
        ),
    ],
    ['one made outside run() inside branch()', /scan\(\)/, (all) => all.pipe(branch((it) => it, total))],
    ['one inside defer()', /skip\(\)/, (all) => defer(() => all.pipe(skip(1)))],
    ['concat of a source and another', /concat\(\).*merge\(\)/, (all) => concat(all, of(1))],
    ['endWith beside bufferTime', /endWith\(\)/, (all) => all.pipe(bufferTime(5), mergeAll(), endWith(1))],
    ['of() before bufferTime', /emits with no input/, (all) => merge(all, of(1)).pipe(bufferTime(5))],
    ['of() beside bufferTime', /emits with no input/, (all) => merge(all.pipe(bufferTime(5)), of(1))],
    [
      'a callback for the end',
      /tap\(\{ complete \}\).*every commit/,
      (all) => all.pipe(tap({ complete() {} })),
    ],
    ['batches with gaps', /bufferTime\(span, interval\)/, (all) => all.pipe(bufferTime(5, 50))],
    ['a pipeline that tasks share', /anew in each call of run/, (all) => (shared ??= all)],
    ['a subscription by hand', /by hand/, (all) => (all.subscribe(), all)],
    ['a late subscription', /inside a callback/, (all) => merge(all, timer(1).pipe(mergeMap(() => all)))],
  ])('%s', (_, reason, build) =>
    expect(running(({ left, right }) => build(merge(left, right)))).rejects.toThrow(reason),
  )

  test('a merge that takes one source at a time', () =>
    expect(running(({ left, right }) => merge(left, right, 1))).rejects.toThrow(
      /does not subscribe to right/,
    ))

  test('a stack that it cannot read', () => expect(() => judgeOperators([])).toThrow(/cannot be checked/))
})

describe('at run time', () => {
  const overtaking = () =>
    mergeMap((message) => timer(message.value.text === 'slow' ? 20 : 0).pipe(map(() => message)))
  // The first stretches of an asynchronous pipeline are short, so the slow one has to come later.
  const events = [1, 2, 3, 4, 5, 6, 7].map((version) =>
    event('a', version, version === 4 ? 'slow' : `${version}`),
  )

  test('a key that mergeMap reorders stops the job before the wrong row is committed', async () => {
    const t = await piping(() => [overtaking(), foldInto(traces, trace)])
    await expect(t.send(left, events)).rejects.toThrow(
      /key "a" reached foldInto\(\) out of order.*enrich\(\)/,
    )
    expect(seen(t)).toEqual({ a: '1 2 3' })
    await t.restart(
      job({ name: 'stock', from: { left }, run: ({ left }) => left.pipe(foldInto(traces, trace)) }),
    )
    expect(seen(t)).toEqual({ a: '1 2 3 slow 5 6 7' })
  })

  test('unless inVersionOrder puts it right', async () => {
    const t = await piping(() => [overtaking(), inVersionOrder({ deadline: '1s' }), foldInto(traces, trace)])
    await t.send(left, events)
    expect(seen(t)).toEqual({ a: '1 2 3 slow 5 6 7' })
  })

  test('a source that is subscribed in a callback stops the job', async () => {
    const t = await running(({ left, right }) => merge(right, left.pipe(mergeMap(() => right))))
    await expect(t.send(left, event('a', 1))).rejects.toThrow(
      /right is subscribed to by hand or inside a callback/,
    )
  })
})

describe('through the command', () => {
  const jobFile = (operator, from = 'rxjs') => `import * as rx from '${from}'
    import { job } from 'weir-streams'
    import { orders } from '../schemas/topics.js'
    export default job({ name: 'stock', from: { orders }, run: ({ orders }) => orders.pipe(
      ${operator},
    ) })`
  const run = ['run', 'stock', '--until-idle']
  const sourceMaps = { NODE_OPTIONS: '--enable-source-maps' }

  function copyRxjs(project, name) {
    const folder = join(project.dir, 'node_modules', name)
    rmSync(folder, { force: true })
    for (const path of ['package.json', 'dist/cjs'])
      cpSync(join(ROOT, 'node_modules/rxjs', path), join(folder, path), { recursive: true })
  }

  test("names the file and line, with source maps on and the project's own RxJS", async () => {
    const project = makeProject({ files: { 'jobs/stock.ts': jobFile('rx.skip(1)') }, env: sourceMaps })
    copyRxjs(project, 'rxjs')
    const { code, stderr } = await project.weir(run)
    expect(stderr).toMatch(/jobs\/stock\.ts:5: RxJS's skip\(\) cannot be used/)
    expect(code).toBe(1)
  })

  test('refuses an RxJS that it does not know', async () => {
    const project = makeProject({
      files: { 'jobs/stock.ts': jobFile('(it) => rx.merge(it, it).pipe(rx.scan(String))', 'other') },
    })
    copyRxjs(project, 'other')
    expect((await project.weir(run)).stderr).toMatch(/jobs\/stock\.ts: .*cannot be checked/)
  })

  test('waits for an asynchronous operator, with source maps on', async () => {
    const slowly = 'rx.delay(5), rx.tap(({ key }) => console.error(`got ${key}`))'
    const project = makeProject({ files: { 'jobs/stock.ts': jobFile(slowly) } })
    await project.publish('orders', [order('a'), order('b')])
    const { stderr } = await project.ok(run, { env: sourceMaps })
    expect(stderr.match(/got \w/g).sort()).toEqual(['got a', 'got b'])
  })
})
