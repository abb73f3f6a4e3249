import { Container } from 'inversify'
import { expect, test } from 'vitest'
import { foldInto, job, token } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { event, left, seen, traces } from '../support/events.js'

let made = 0
class Shouter {
  constructor() {
    made++
  }
  shout = (text) => text.toUpperCase()
}

const greeting = job({
  name: 'greeting',
  from: { left },
  inject: { shouter: Shouter, word: token('word') },
  run: ({ left }, { shouter, word }) => left.pipe(foldInto(traces, () => ({ seen: shouter.shout(word) }))),
})

test('resolves classes and tokens once, with no decorators', async () => {
  const container = new Container()
  container.bind(token('word')).toDynamicValue(async () => 'hello')
  const t = await testJob(greeting, { container })
  await t.restart()
  await t.send(left, event('a', 1))
  expect(seen(t)).toEqual({ a: 'HELLO' })
  expect(made).toBe(1)
})

test('names a token that nothing is bound to', async () => {
  await expect(testJob(greeting)).rejects.toThrow(
    /cannot inject word: nothing is bound to token\('word'\).*weir\.config\.ts/,
  )
})
