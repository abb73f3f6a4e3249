import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { map } from 'rxjs'
import { expect, test } from 'vitest'
import { bulkEffect, foldInto } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import { count, counts, event, jobOf, keys, left, PROPERTY } from '../support/events.js'

const texts = (length) => Array.from({ length }, (_, n) => `t${n}`)
const events = (list) => list.map((text, at) => event('k', at, text))
const textOf = ({ value }) => value.text
const writing = (write, options?, itemsOf = textOf) =>
  testJob(
    jobOf(() => [bulkEffect(itemsOf, write, options)]),
    { partitions: 1 },
  )

test('writes items in order, no more than `size` to a call, and passes the messages on', async () => {
  const calls = []
  const t = await writing((items) => calls.push(items), { size: 4 })
  await t.send(left, events(texts(10)))
  expect(calls.flat()).toEqual(texts(10))
  expect(Math.max(...calls.map(({ length }) => length))).toBe(4)
  expect(t.outputs).toHaveLength(10)
})

test('keeps each item as it was, and half a surrogate pair spoils no other', async () => {
  const given = ['', 'ключ', '\ud83d', 'a\0b', '😀', 'x'.repeat(100_000), 'last']
  const calls = []
  const t = await writing(
    (items) => calls.push(items),
    {},
    () => given,
  )
  await t.send(left, event('a', 1))
  expect(calls.flat()).toEqual(given.with(2, '\ufffd'))
})

test('writes only what is committed, and nothing of a message that fails', async () => {
  const written = []
  const t = await testJob(
    jobOf(() => [
      foldInto(counts, count),
      bulkEffect(
        ({ key }) => [key, key, key],
        (items) => written.push(...items.map((key) => [key, t.get(counts, key)?.count])),
        { size: 2 },
      ),
      map((change) => (change.key === 'bad' ? null.oops : change)),
    ]),
    { partitions: 1 },
  )
  await t.send(left, [event('a', 1), event('bad', 1), event('b', 1)])
  expect(written).toEqual([...'aaabbb'].map((key) => [key, 1]))
  expect(t.deadLetters).toMatchObject([{ key: 'bad' }])
})

test('never gives up, keeps its items through a restart, and joins those of many commits', async () => {
  const calls = []
  let down = true
  const t = await writing((items) => (down ? Promise.reject(new Error('no')) : calls.push(items)))
  for (const one of events(texts(5))) await t.send(left, one)
  await t.advance('1h')
  await t.restart()
  down = false
  await t.advance('1m')
  expect(calls).toEqual([texts(5)])
  expect(t.deadLetters).toEqual([])
})

test('a call that succeeds after its timeout does not count', async () => {
  const calls = []
  const t = await writing((items) => calls.push(items) === 1 && sleep(30), { timeout: '5ms' })
  await t.send(left, events(['a']))
  await sleep(40)
  await t.advance('1m')
  expect(calls).toEqual([['a'], ['a']])
})

test.each([
  [7, 'takes strings as items, but got number'],
  [['a', null], 'takes strings as items, but got null'],
  ['x'.repeat(2 ** 20 + 1), 'has 1048577 characters'],
])('dead-letters a message whose items are wrong (%#)', async (items, reason) => {
  const calls = []
  const t = await writing(
    (items) => calls.push(items),
    {},
    () => items,
  )
  await t.send(left, event('a', 1))
  expect(t.deadLetters).toMatchObject([{ reason: expect.stringContaining(reason) }])
  expect(calls).toEqual([])
})

test("under restarts and failures every item is written, and each key's first come in order", () =>
  fc.assert(
    fc.property(fc.array(keys, { maxLength: 20, size: 'max' }), choices, async (list, chance) => {
      const written = new Set<string>()
      let tries = 0
      const write = (items) => (++tries % 3 === 0 ? null.oops : items.forEach((item) => written.add(item)))
      const sent = list.map((key, at) => event(key, at, `${key}/${at}`))
      const steps = [...sent.map((one) => [left, one]), ...Array(20).fill('1m')]
      await disturbed(
        jobOf(() => [bulkEffect(textOf, write, { size: 3 })]),
        steps,
        chance,
      )
      const ofKey = (all, key) => all.filter((text) => text.startsWith(`${key}/`))
      for (const key of new Set(list))
        expect(ofKey([...written], key)).toEqual(
          ofKey(
            sent.map(({ text }) => text),
            key,
          ),
        )
    }),
    PROPERTY,
  ))
