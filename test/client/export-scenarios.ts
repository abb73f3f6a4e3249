import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Codecs } from '../../src/codecs/codec.js'
import { rangesOf, scan } from '../../src/ports/scan.js'
import { table, topic } from '../../src/index.js'
import { openServices, specOf } from '../../src/project/services.js'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { makeProject } from '../support/project.js'

const definition = {
  type: 'record',
  name: 'Entry',
  fields: [
    { name: 'count', type: 'long' },
    { name: 'blob', type: 'bytes' },
    { name: 'price', type: { type: 'bytes', logicalType: 'decimal', precision: 30, scale: 4 } },
    { name: 'ratio', type: 'double' },
  ],
}
const entry = (count) => ({
  count,
  blob: Buffer.of(0, 10, 0x85, 255),
  price: '12345678901234567890.1200',
  ratio: -0,
})

async function projectWithEntries(kafka) {
  const project = makeProject({
    kafka,
    files: {
      'schemas/Entry.avsc': JSON.stringify(definition),
      'schemas/entries.ts': `
        import { table, topic } from 'weir-streams'
        import { Entry } from './index.js'
        export const [log, avro, jsonl] = ['log', 'avro', 'jsonl'].map((name) => topic('@@' + name, Entry))
        export const [rows, copy] = ['rows', 'copy'].map((name) => table('@@' + name, Entry))`,
    },
  })
  const { WEIR_BROKERS, WEIR_REGISTRY } = process.env
  const real = kafka && { kafka: { brokers: WEIR_BROKERS.split(',') }, registry: { url: WEIR_REGISTRY } }
  const services = await openServices({ dataDir: join(project.dir, '.weir'), ...real })
  const { engine } = services
  onTestFinished(() => services.close())
  return {
    ...project,
    async encoded(value, schema = definition, name = 'log') {
      const codec = new Codecs(services.registry).of(topic(project.name(name), { definition: schema }))
      const out = new ByteWriter()
      await codec.prepareToWrite()
      codec.encode(value, out)
      return out.written()
    },
    /** Writes each record to the partition that it names. */
    async append(channel, records, config = { 'retention.ms': '-1' }) {
      const spec = specOf(channel)
      await engine.createTopics([{ ...spec, config: { ...config, ...spec.config } }])
      const producer = await engine.openProducer(project.name('writer'))
      for (const { partition = 0, key, headers = [], ...rest } of records) {
        const batch = new BatchWriter()
        batch.append({ key: key === null ? null : Buffer.from(key), headers, ...rest })
        await producer.commit({ writes: [{ topic: channel.name, partition, batches: batch.finish() }] })
      }
      await producer.close()
    },
    /** Each key's records in order, as bytes. */
    async byKey(name) {
      const found = {}
      for (const range of await rangesOf(engine, (await engine.describeTopics([name])).get(name))) {
        await scan(engine, range, (at) => {
          const { key, value, headers, timestamp } = at.record()
          ;(found[key?.toString('hex')] ??= []).push({ value, headers, timestamp })
        })
      }
      return found
    },
  }
}

/** What `weir export` and `weir publish` must do on either engine. */
export function exportScenarios(kafka) {
  test('a round trip keeps every byte, and each key in order', async () => {
    const { name, ok, encoded, append, byKey } = await projectWithEntries(kafka)
    const wider = { ...definition, fields: [...definition.fields, { name: 'note', type: 'string' }] }
    const headers = [
      ['b', Buffer.of(0xff, 0)],
      ['b', null],
      ['1', Buffer.from('é')],
    ]
    const records = [
      { key: 'moved', value: await encoded(entry(2n ** 63n - 1n)), timestamp: 1000, headers, partition: 5 },
      {
        key: 'moved',
        value: await encoded(entry(2)),
        timestamp: 3000,
        headers: [['a', Buffer.from('\ufeffb')]],
      },
      { key: 'moved', value: await encoded(entry(3)), timestamp: 2000 },
      { key: 'broken', value: Buffer.from('not Avro'), timestamp: 4000 },
      { key: 'empty', value: Buffer.alloc(0), timestamp: 4000 },
      { key: Buffer.of(0xff), value: null, timestamp: 5000 },
      { key: null, value: await encoded(entry(4)), timestamp: 6000 },
      { key: 'newer', value: await encoded({ ...entry(5), note: 'kept' }, wider, 'wider'), timestamp: 7000 },
    ]
    await append(topic(name('log'), { definition }), records)
    const trip = async (format) => {
      const { lines } = await ok(['export', name('log'), '--out', `log.${format}`, '--json'])
      expect(lines).toMatchObject([{ format, exported: 8, undecodable: 3 }])
      await ok(['publish', name(format), `log.${format}`, '--create-topics'])
      // A registry may give each subject an id of its own for one schema.
      const id = (await encoded(entry(0), definition, format)).subarray(0, 5)
      const expected = {}
      for (const { key, value, headers = [], timestamp } of records) {
        const framed = key === 'moved' || key === null ? Buffer.concat([id, value.subarray(5)]) : value
        ;(expected[key === null ? undefined : Buffer.from(key).toString('hex')] ??= []).push({
          value: framed,
          headers,
          timestamp,
        })
      }
      expect(await byKey(name(format))).toEqual(expected)
    }
    await Promise.all(['avro', 'jsonl'].map(trip))
  })

  test("a table gives its rows, or a time range's changes with deletes, and no file is replaced unasked", async () => {
    const { name, ok, weir, dir, write, encoded, append, rows } = await projectWithEntries(kafka)
    const base = Date.now() - 60_000
    const changes = [
      ['a', 1, 5],
      ['b', 2, 1],
      ['c', 3, 9],
      ['a', null, 6],
      ['b', 4, 5],
    ]
    const records = []
    for (const [key, count, second] of changes)
      records.push({ key, value: count && (await encoded(entry(count))), timestamp: base + second * 1000 })
    await append(table(name('rows'), { definition }), records)
    write('old.avro', 'precious')
    const range = [
      '--since',
      new Date(base + 5000).toISOString(),
      '--until',
      new Date(base + 9000).toISOString(),
    ]
    const [all, some, refused] = await Promise.all([
      ok(['export', name('rows')]),
      ok(['export', name('rows'), ...range]),
      weir(['export', name('rows'), '--out', 'old.avro']),
    ])
    const counts = ({ lines }) => lines.map(({ key, value }) => [key, value && value.count])
    expect(counts(all)).toEqual([
      ['b', 4],
      ['c', 3],
    ])
    expect(counts(some)).toEqual([
      ['a', 1],
      ['a', null],
      ['b', 4],
    ])
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('pass --force') })
    expect(readFileSync(join(dir, 'old.avro'), 'utf8')).toBe('precious')

    await ok(['export', name('rows'), '--out', 'old.avro', '--force', ...range])
    await ok(['publish', name('copy'), '--create-topics'], { input: readFileSync(join(dir, 'old.avro')) })
    expect(await rows('copy')).toEqual({ b: all.lines[0].value })
    expect(readdirSync(dir).filter((file) => file.includes('old'))).toEqual(['old.avro'])
  })

  if (!kafka) return
  test('old records do not go unasked into a topic that would delete them', async () => {
    const { name, ok, weir, append, byKey } = await projectWithEntries(kafka)
    await append(topic(name('log'), { definition }), [], { 'retention.ms': '86400000' })
    const input = JSON.stringify({ key: 'a', value: { ...entry(1), blob: '' }, timestamp: 1000 })
    expect(await weir(['publish', name('log')], { input })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('would delete it early or at once'),
    })
    expect(await byKey(name('log'))).toEqual({})
    const before = Date.now()
    await ok(['publish', name('log'), '--timestamps', 'now'], { input })
    expect((await byKey(name('log')))['61'][0].timestamp).toBeGreaterThanOrEqual(before)
  })
}
