import { bufferTime, map, merge, mergeAll, skip } from 'rxjs'
import { describe, expect, test } from 'vitest'
import { branch, dedupe, enrich, foldInto, inVersionOrder, job, rekey } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import orderStatusJob from '../../jobs/order-status.js'
import { deliveries, orders, payments } from '../../schemas/topics.js'
import { order } from '../cli/data.js'
import { count, counts, event, left, right, seen, trace, traces } from '../support/events.js'

const withText = (message, text) => ({ ...message, value: { ...message.value, text: String(text) } })
const gate = () => inVersionOrder({ deadline: '30s' })

/** Four versions of three keys, odd ones on the left and even ones on the right. */
async function tested(operators, topicOf = (version) => (version % 2 ? left : right)) {
  const run = ({ left, right }) => merge(left, right).pipe(...operators())
  const t = await testJob(job({ name: 'shaken', from: { left, right }, run }))
  for (const version of [1, 2, 3, 4])
    for (const key of 'abc') await t.send(topicOf(version), event(key, version))
  return t
}

async function report(t, options?) {
  const { message } = await t.shake(options).then(
    () => expect.fail('shake() found nothing'),
    (error) => error,
  )
  return { message, steps: message.match(/^ {2}\d+\. .*/gm), hints: message.match(/^Hint: .*/gm) }
}

describe.each([1, 2, 3])('with seed %i, finds', (seed) => {
  test('a count with no dedupe', async () => {
    const { message, steps, hints } = await report(await tested(() => [foldInto(counts, count)]), { seed })
    expect(steps).toEqual([expect.any(String), expect.stringMatching(/\(a repeat\)$/)])
    expect(message).toContain(`(seed ${seed})`)
    expect(message).toMatch(/table counts, key '.'\n +expected: { count: 1 }\n +got: +{ count: 2 }/)
    expect(hints).toEqual([expect.stringContaining('dedupe()')])
  })

  test('a fold that needs its order', async () => {
    const t = await tested(() => [foldInto(traces, (_, { value }) => ({ seen: value.text }))])
    const { steps, hints } = await report(t, { seed })
    expect(steps).toHaveLength(2)
    expect(hints).toEqual([expect.stringMatching(/order of messages matters.*inVersionOrder/)])
  })

  test('state in a closure', async () => {
    const t = await tested(() => {
      const totals = {}
      return [gate(), foldInto(counts, (_, { key }) => ({ count: (totals[key] = (totals[key] ?? 0) + 1) }))]
    })
    const { steps, hints } = await report(t, { seed })
    expect(steps.length).toBeLessThanOrEqual(2)
    expect(hints).toEqual([expect.stringContaining('A restart loses')])
  })

  test('an index', async () => {
    const t = await tested(() => [gate(), map(withText), foldInto(traces, trace)])
    const { steps, hints } = await report(t, { seed })
    expect(steps).toHaveLength(2)
    expect(hints).toEqual([expect.stringContaining('map((message, index)')])
  })
})

test("finds state in a module's variable", async () => {
  let total = 0
  const { steps, hints } = await report(
    await tested(() => [gate(), foldInto(counts, () => ({ count: ++total }))]),
  )
  expect(steps).toHaveLength(1)
  expect(hints).toEqual([expect.stringContaining("a module's variable")])
})

test('finds a module that makes all reruns alike', async () => {
  const ids = new Set()
  const once = (row, { id }) => (ids.has(id) ? undefined : (ids.add(id), count(row)))
  const { hints } = await report(await tested(() => [foldInto(counts, once)]))
  expect(hints).toEqual([expect.stringContaining("a module's variable")])
})

test('finds a skip() that was made outside run(), where loading cannot see it', async () => {
  const allButFirst = skip(1)
  const { message } = await report(await tested(() => [gate(), allButFirst, foldInto(traces, trace)]))
  expect(message).toMatch(/table traces, key '.'\n +expected: nothing/)
})

test('disturbs only as it is told to', async () => {
  const tracing = () => [foldInto(traces, trace)]
  await (await tested(tracing, () => left)).shake({ shuffle: 'acrossTopics', repeats: false })
  const t = await tested(tracing)
  await t.shake({ shuffle: false, repeats: false })
  await expect(t.shake({ shuffle: 'acrossTopics', repeats: false })).rejects.toThrow(/inVersionOrder/)
  await expect(t.shake({ shuffle: 'topics' })).rejects.toThrow(/must be true, false or 'acrossTopics'/)
  expect(seen(t)).toEqual({ a: '1 2 3 4', b: '1 2 3 4', c: '1 2 3 4' })
})

test('compares the outputs of a job that writes nothing, whatever their positions and batches', async () => {
  await (await tested(() => [gate(), bufferTime(10)])).shake({ runs: 20 })
  const { message } = await report(await tested(() => [bufferTime(10), mergeAll()]), { shuffle: false })
  expect(message).toMatch(/outputs, key[^]*dedupe/)
})

test('keeps sends on their side of an advance, and takes dead letters as a set', async () => {
  const t = await tested(() => [gate(), foldInto(traces, trace)])
  await t.sendRaw(left, 'not Avro', { key: 'a' })
  await t.send(left, event('a', 6))
  await t.advance('31s')
  await t.send(left, event('a', 5))
  await t.shake()
  await t.redrive()
  await t.shake({ runs: 20 })
  expect(seen(t).a).toBe('1 2 3 4 5 6')
})

test('is quiet once the hint is taken, also across a rekey and a call', async () => {
  const t = await tested(() => [
    dedupe({ within: '1h' }),
    enrich(async ({ key }) => key),
    branch((all) =>
      all.pipe(
        rekey(({ version }) => version % 2),
        foldInto(counts, count),
      ),
    ),
  ])
  expect(seen(t, counts)).toEqual({ 0: 6, 1: 6 })
  await t.shake({ runs: 20 })
})

test('is quiet on the example job', async () => {
  const t = await testJob(orderStatusJob)
  for (const key of ['o-1', 'o-2']) {
    const later = (version, type, data) => order(key, { event_id: `${key}-${version}`, version, type, data })
    await t.send(orders, order(key))
    await t.send(deliveries, later(3, 'delivered', { by: 'c1', note: null }))
    await t.send(payments, later(2, 'paid', { payment_id: 'p', amount_cents: 950 }))
  }
  await t.advance('31s')
  expect(t.counts).toMatchObject({ folded: 6, deadLettered: 0 })
  await t.shake()
})
