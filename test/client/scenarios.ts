import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createClient } from '../../src/client/index.js'
import { avro } from '../../src/declarations/schema.js'
import { table, topic } from '../../src/declarations/topic.js'
import { partitionOf } from '../../src/records/partitioner.js'
import { readAll } from '../engines/contract.js'
import { connect } from '../support/connection.js'
import { makeProject } from '../support/project.js'

const schema = (...names) =>
  avro({ type: 'record', name: 'Note', fields: names.map((name) => ({ name, type: 'string' })) })

export async function setUp(kafka, options = {}) {
  if (!kafka) for (const name of ['WEIR_BROKERS', 'WEIR_REGISTRY']) vi.stubEnv(name, '')
  onTestFinished(() => void vi.unstubAllEnvs())
  const project = makeProject({ kafka })
  const notes = topic(project.name('notes'), schema('event_id', 'key', 'text'), { partitions: 1 })
  const rows = table(project.name('rows'), schema('key', 'text'), { partitions: 4 })
  const connection = await connect(project, { rows })
  const weir = await createClient({ dataDir: join(project.dir, '.weir'), createTopics: true, ...options })
  onTestFinished(() => weir.close())
  const records = () => readAll(connection.engine, { topic: notes.name, partition: 0 })
  const codec = connection.services.codecs.of(notes)
  async function values() {
    await codec.prepareToWrite()
    return (await records()).map(({ value }) => codec.decode(value, 0, value.length))
  }
  const texts = async () => (await values()).map(({ text }) => text)
  return { ...connection, project, weir, notes, rows, records, values, texts }
}

/** What the client must do on either engine. */
export function clientScenarios(kafka) {
  test('concurrent calls share a transaction in call order, and a bad one fails alone', async () => {
    const { weir, notes, values, records, engine } = await setUp(kafka)
    const reused = { key: 'k', text: '' }
    const calls = Array.from({ length: 500 }, (_, index) =>
      weir.publish(notes, Object.assign(reused, { text: `${index}` })),
    )
    const bad = [{ key: 'k' }, [reused, { ...reused, extra: 1 }], { key: 'k', text: 'x'.repeat(2 ** 21) }]
    const refusals = Promise.all(
      bad.map((value) => weir.publish(notes, value).catch(({ message }) => message)),
    )
    calls.push(
      weir.publish(notes, [{ ...reused, event_id: 'own' }], { key: 7, headers: { a: 'b' }, timestamp: 5 }),
    )
    await Promise.all([...calls, weir.close()])

    expect(await refusals).toEqual(
      [/text/, /index 1.*extra/, /max.message.bytes/].map((text) => expect.stringMatching(text)),
    )
    const found = await values()
    expect(found.map(({ text }) => Number(text))).toEqual([...Array(500).keys(), 499])
    expect(new Set(found.map(({ event_id }) => event_id)).size).toBe(501)
    expect(found.at(-1).event_id).toBe('own')
    expect((await records()).at(-1)).toMatchObject({
      key: Buffer.from('7'),
      timestamp: 5,
      headers: [['a', Buffer.from('b')]],
    })
    expect((await engine.listOffsets([{ topic: notes.name, partition: 0 }], 'end'))[0]).toBeLessThan(503)
    await expect(weir.publish(notes, reused)).rejects.toThrow('closed')
  })

  test('a full queue refuses calls, and takes them again once it has drained', async () => {
    const { weir, notes } = await setUp(kafka)
    const tooLarge = { key: 'k', text: 'x'.repeat(15 * 2 ** 20) }
    const five = Array.from({ length: 5 }, () => weir.publish(notes, tooLarge).catch(({ name }) => name))
    expect(await Promise.all(five)).toEqual([...Array(4).fill('BadRecord'), 'QueueFull'])
    await expect(weir.publish(notes, tooLarge)).rejects.toThrow('max.message.bytes')
  })

  test.each([128, 1])('get sees every commit before it, with %i MB', async (memory) => {
    const { weir, rows } = await setUp(kafka, { memory })
    const row = (index, text) => ({ key: `k${index}`, text })
    await weir.publish(
      rows,
      Array.from({ length: 3000 }, (_, index) => row(index, 'é'.repeat(500))),
    )
    for (let round = 0; round < 20; round++) {
      await weir.publish(rows, row(round % 7, `${round}`))
      expect(
        await Promise.all([weir.get(rows, `k${round % 7}`), weir.get(rows, `k${2999 - round}`)]),
      ).toEqual([row(round % 7, `${round}`), row(2999 - round, 'é'.repeat(500))])
    }
    await weir.publish(rows, null, { key: 'k1' })
    expect([await weir.get(rows, 'k1'), await weir.get(rows, 'never')]).toEqual([undefined, undefined])
  })

  test("get finds a window's row and a foreign producer's, and a job's table is not written", async () => {
    const { weir, rows, create, send, project } = await setUp(kafka)
    await create({ rows: 4 })
    await send([
      { topic: 'rows', value: { key: 'far', text: 'a' }, partition: (partitionOf('far', 4) + 1) % 4 },
    ])
    expect(await weir.get(rows, 'far')).toEqual({ key: 'far', text: 'a' })

    const keys = [0, 1, 2, 3].map((minute) => `r@1@2026-01-01T00:0${minute}:00.000Z`)
    const raw = { headers: [['weir-version', Buffer.from('1')]] }
    await send(
      keys.map((key) => ({
        topic: 'rows',
        value: { key, text: 'w' },
        raw,
        partition: partitionOf('r@1', 4),
      })),
    )
    await weir.get(rows, 'r@1')
    for (const key of keys) expect(await weir.get(rows, key)).toEqual({ key, text: 'w' })

    const owned = table(project.name('owned'), rows.schema)
    const other = await connect(project, { owned })
    await other.create({ owned: 1 })
    await other.send([{ topic: 'owned', value: { key: 'a', text: 'w' }, raw }])
    await expect(weir.publish(owned, { key: 'a', text: '' })).rejects.toThrow('Only the job')
  })

  test("a script ends without close(), and the command finds a window's row", async () => {
    const { project } = await setUp(kafka)
    const { orderStatus } = await import('../../schemas/topics.js')
    const { create, send } = await connect(project, { 'order-status': orderStatus })
    await create({ 'order-status': 50 })
    const order_id = 'r1@2026-01-01T00:05:00.000Z'
    const value = { order_id, status: 'paid', version: 1, restaurant_id: null, paid_cents: 1, updated_at: 1 }
    await send([{ topic: 'order-status', value, partition: partitionOf('r1', 50) }])
    project.write(
      'script.js',
      `import { avro, table } from 'weir-streams'
      import { createClient } from 'weir-streams/client'
      const rows = table('@@order-status', avro(${JSON.stringify(orderStatus.schema.definition)}))
      const weir = await createClient()
      const row = await weir.get(rows, '${order_id}')
      await weir.publish(rows, row, { key: 'a' }).catch((error) => console.log(error.message))`,
    )
    const [script, command] = await Promise.all([
      promisify(execFile)(process.execPath, ['script.js'], { cwd: project.dir, timeout: 25_000 }),
      project.ok(['get', project.name('order-status'), order_id, '--json']),
    ])
    expect(script.stdout).toContain(`Only the job ${project.name('order-status')} may write`)
    expect(command.lines).toMatchObject([{ value }])
  })
}
