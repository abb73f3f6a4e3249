import { filter } from 'rxjs'
import { expect, test } from 'vitest'
import { foldInto, inVersionOrder, job } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { count, counts, event, left, seen, trace, traces } from '../support/events.js'

const version = (steps, options = {}) =>
  job({ name: 'evolving', from: { left }, run: ({ left }) => left.pipe(...steps), ...options })
const gate = (name?) => inVersionOrder({ deadline: '1h', name })
const fold = foldInto(traces, trace)

async function started() {
  const t = await testJob(version([gate(), fold]), { partitions: 1 })
  await t.send(left, [event('a', 1), event('a', 3)])
  return t
}

test('state stays with its operator when others are added around it', async () => {
  const t = await started()
  await t.restart(version([filter(() => true), gate(), filter(({ version }) => version !== 2), fold]))
  await t.send(left, [event('a', 1), event('a', 2)])
  expect(seen(t)).toEqual({ a: '1 3' })
})

test('state that no operator claims stops the start, until it is dropped', async () => {
  const t = await started()
  await expect(t.restart(version([gate('other'), fold]))).rejects.toThrow(
    /\{ name: 'order' \}.*dropState: \['order'\]/,
  )
  await t.restart(version([fold], { dropState: ['order'] }))
  await t.restart(version([gate(), fold]))
  await t.send(left, [event('a', 1, 'anew'), event('a', 2)])
  expect(seen(t)).toEqual({ a: '1 anew 2' })
})

test('removing the table that holds the passed versions stops the start', async () => {
  const t = await started()
  await expect(t.restart(version([gate(), foldInto(counts, count)]))).rejects.toThrow(
    /kept with the rows of traces/,
  )
})

test('a renamed job does not fold onto the rows of the old one', async () => {
  const t = await started()
  await expect(t.restart(version([gate(), fold], { name: 'renamed' }))).rejects.toThrow(
    /rows that this job did not write/,
  )
})

test('two operators of a kind need names', async () => {
  await expect(testJob(version([gate(), gate()]))).rejects.toThrow(
    /Give the second inVersionOrder\(\) a \{ name \}/,
  )
  await expect(testJob(version([gate(), gate('again')]))).resolves.toBeDefined()
})
