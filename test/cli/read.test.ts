import { expect, it } from 'vitest'
import { partitionOf } from '../../src/records/partitioner.js'
import { eventually, readAll, write } from '../engines/contract.js'
import { order, projectWithMenus } from './data.js'

it("prints a table's rows on one safe line each, then its changes, and ends quietly when nobody reads", async () => {
  const { publish, start, engine } = projectWithMenus()
  const rows = [
    { id: 'a', dish: 'old' },
    { id: 'b', dish: 'gone' },
    { id: 'a', dish: '\u009b2J' },
    { id: 'c\n\u001b', dish: '' },
  ]
  await publish('menus', [...rows, { key: 'b', value: null }])
  const { output, child, done } = start(['read', 'menus', '--follow'])
  const lines = () => output.stdout.split('\n').slice(0, -1)
  await eventually(() =>
    expect(lines().sort()).toEqual([
      'a  {"id":"a","dish":"\\u009b2J"}',
      'c\\u000a\\u001b  {"id":"c\\n\\u001b","dish":""}',
    ]),
  )

  const producer = await engine.openProducer('test')
  const change = (records) =>
    producer.commit({ writes: [write({ topic: 'menus', partition: partitionOf('a', 6) }, records)] })
  await change(['a', { key: Buffer.from('a'), value: null }])
  await eventually(() =>
    expect(lines().slice(2)).toEqual([
      expect.stringMatching(/^a {2}base64:YQ== {2}\(cannot be decoded: .*framing/),
      'a  (deleted)',
    ]),
  )
  child.stdout.destroy()
  await change(['a'])
  expect(await done).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/error/i) })
})

it("shows a dead letter's reason, position and value, which is base64 if it cannot be decoded", async () => {
  const { publish, ok, engine } = projectWithMenus()
  const name = 'weir.order-status.dlq'
  const [empty] = await Promise.all([ok(['read', name]), publish('orders', [order('a')])])
  expect(empty.stdout).toBe('')

  const [original] = await readAll(engine, { topic: 'orders', partition: partitionOf('a', 6) })
  const texts = {
    'weir-topic': 'orders',
    'weir-partition': '4',
    'weir-offset': '17',
    'weir-reason': 'too late',
  }
  const letter = {
    ...original,
    headers: Object.entries(texts).map(([header, text]) => [header, Buffer.from(text)]),
  }
  await engine.createTopics([{ name, partitions: 1 }])
  const writes = [write({ topic: name, partition: 0 }, [{ ...letter, value: Buffer.from('junk') }, letter])]
  await (await engine.openProducer('test')).commit({ writes })

  const [{ lines }, { stdout }] = await Promise.all([ok(['read', name, '--json']), ok(['read', name])])
  const source = { topic: 'orders', partition: 4, offset: 17 }
  const common = {
    key: 'a',
    partition: 0,
    timestamp: original.timestamp,
    headers: texts,
    reason: 'too late',
    source,
  }
  expect(lines).toEqual([
    { ...common, offset: 0, valueBase64: 'anVuaw==', error: expect.stringContaining('framing') },
    { ...common, offset: 1, value: order('a') },
  ])
  expect(stdout).toContain(`orders 4:17  too late  a  ${JSON.stringify(order('a'))}\n`)
})
