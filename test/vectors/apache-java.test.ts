// Apache's Java Avro as the judge of values: what it reads from Weir's bytes, and what Weir reads from its own.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { readFramed, writeFramed } from '../../src/avro/framing.js'
import { stringifyJson } from '../../src/avro/json-text.js'
import { parseType } from '../../src/avro/parse-type.js'
import { readerOf } from '../../src/avro/resolve.js'
import { loadSchemaFiles } from '../../src/avro/schema-files.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { narrowLong } from '../../src/values/plain.js'
import { framed, record, valuesOf } from '../avro/support.js'
import { fetchArtifacts } from '../services/maven.js'
import { run } from '../services/processes.js'

const ROOT = '../shared/vectors'
const [OURS, THEIRS] = [40, 20]
const textOf = (file) => readFileSync(join(ROOT, file), 'utf8')

const task = (name, writer, reader) => ({ name, writer, reader })

async function samplesOf(writer) {
  const type = parseType(writer)
  const values = await fc.sample(valuesOf(type), { seed: 7, numRuns: OURS })
  const bodies = values.map((value) => {
    const out = new ByteWriter()
    writeFramed(type, 0, value, out)
    return out.written().toString('hex', 5)
  })
  return { values, bodies, answers: [] }
}

const valid = JSON.parse(textOf('schemas-index.json')).filter((entry) => entry.apachePython === 'ok')
const logical = record({
  amount: { type: 'bytes', logicalType: 'decimal', precision: 30, scale: 4 },
  small: { type: 'fixed', name: 'Small', size: 5, logicalType: 'decimal', precision: 11, scale: 11 },
  big: { type: 'bytes', logicalType: 'big-decimal' },
  id: { type: 'fixed', name: 'Id', size: 16, logicalType: 'uuid' },
})
const schemas = valid
  .flatMap(({ file, needs }) =>
    loadSchemaFiles(
      ROOT,
      [file, ...needs].map((file) => ({ file, text: textOf(file) })),
    ).filter((one) => one.file === file),
  )
  .map(({ file, definition }) => task(file, definition, definition))
  .concat(task('logical types', logical, logical))

const isEmptyUnion = (schema) => Array.isArray(schema) && schema.length === 0
const published = JSON.parse(textOf('apache-avro/compatibility-cases.json'))
  .map((pair, index) => ({ ...pair, index }))
  .filter(({ writer, reader }) => !isEmptyUnion(writer) && !isEmptyUnion(reader))
  .map(({ index, writer, reader }) => task(`pair ${index}`, writer, reader))
const suit = (symbols, rest = {}) => ({ type: 'enum', name: 'Suit', symbols, ...rest })
const changes = [
  ['long', 'float'],
  ['int', 'float'],
  ['long', ['string', 'double', 'float']],
  [['int', 'string', 'null'], 'long'],
  [
    { type: 'array', items: 'int' },
    { type: 'array', items: 'boolean' },
  ],
  [suit(['a', 'b', 'c']), suit(['c', 'a'])],
  [suit(['a', 'b']), ['null', suit(['z', 'b'], { name: 'Kind', aliases: ['Suit'], default: 'z' })]],
  [record({ a: 'int' }), record({ b: { of: 'long', aliases: ['a'] }, a: { of: 'float', default: 0.1 } })],
  [record({ next: ['null', 'R'], a: 'int' }), record({ a: 'double', next: ['R', 'null'] })],
  [record({}), record({ a: { of: { type: 'map', values: 'long' }, default: { n: 2n ** 62n + 1n } } })],
].map(([writer, reader], index) => task(`change ${index}`, writer, reader))

function untag(_, json) {
  if (json?.$long) return narrowLong(BigInt(json.$long))
  if (json?.$double) return Number(json.$double)
  return json?.$bytes === undefined ? json : Buffer.from(json.$bytes, 'hex')
}

beforeAll(async () => {
  const jars = await fetchArtifacts('avro-1.12.2', [{ id: 'org.apache.avro:avro:1.12.2' }])
  const tasks = [...schemas, ...published, ...changes]
  for (const one of tasks) Object.assign(one, await samplesOf(one.writer))
  const input = JSON.stringify(
    tasks.map(({ writer, reader, bodies }) => ({
      writer: stringifyJson(writer),
      reader: stringifyJson(reader),
      bodies,
      invent: THEIRS,
    })),
  )
  const output = await run('java', ['-cp', join(jars, '*'), 'test/vectors/ApacheAvro.java'], { input })
  JSON.parse(output.toString(), untag).forEach((answers, index) => (tasks[index].answers = answers))
}, 300_000)

function read({ writer, reader }, body) {
  const bytes = framed(Buffer.from(body, 'hex'))
  return readFramed(readerOf(parseType(writer, 'writer'), parseType(reader)), bytes, 0, bytes.length)
}

test('covers every valid schema, and every pair without an empty union', () => {
  expect(new Set(schemas.map(({ name }) => name)).size).toBe(35 + 1)
  expect(published).toHaveLength(125)
})

test.each(schemas)('$name holds the same values in Java, both ways', (task) => {
  expect(task.answers).toHaveLength(OURS + THEIRS)
  expect(task.answers.filter(({ error }) => error)).toEqual([])
  expect(task.answers.slice(0, OURS).map(({ value }) => value)).toStrictEqual(task.values)
  for (const { body, value } of task.answers) expect(read(task, body)).toStrictEqual(value)
})

test.each([...published, ...changes])('$name is read as Java reads it, record by record', (task) => {
  expect(task.answers).toHaveLength(OURS + THEIRS)
  for (const { body, value, error } of task.answers) {
    if (error) expect(() => read(task, body)).toThrow(/cannot be read as|none of|no default/)
    // Java goes by a record's fields alone, where the specification and its own checker want the names to match.
    else if (task.name === 'pair 97' || (task.name === 'pair 83' && value.Record1))
      expect(() => read(task, body)).toThrow('was written as Record')
    // Java replaces what is not UTF-8.
    else if (['pair 20', 'pair 42'].includes(task.name) && value.includes('\ufffd'))
      expect(() => read(task, body)).toThrow('not valid UTF-8')
    else expect(read(task, body)).toStrictEqual(value)
  }
})
