import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ESLint } from 'eslint'
import { expect, test } from 'vitest'
import { loadSchemaFiles } from '../../src/avro/schema-files.js'
import { GENERATED_HEADER, generateTypes, writeTypes } from '../../src/codecs/typegen/index.js'
import { compileErrors, folder, record } from './support.js'

test('schemas/index.ts is up to date', () => {
  expect(readFileSync('schemas/index.ts', 'utf8').replaceAll('\r', '')).toBe(generateTypes('schemas'))
})

test('names are found across files, in any order, and keep their namespaces', () => {
  const dir = folder({
    'a.avsc': record({ one: 'z.Part', two: 'z.Part', three: 'z.Small' }, 'a.Whole'),
    'deep/z.avsc': {
      ...record({ small: record({ back: ['null', 'a.Whole'] }, 'Small') }, 'Part'),
      namespace: 'z',
    },
  })
  const [whole, part] = loadSchemaFiles(dir)
  expect(whole.type.fields.map((field) => field.type.name)).toEqual(['z.Part', 'z.Part', 'z.Small'])
  expect(part.type.fields[0].type.fields[0].type.types[1].name).toBe('a.Whole')
})

test('a file saved on Windows gives the same types', () => {
  const text = JSON.stringify(record({ a: 'int' }), null, 2)
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`
  for (const saved of [windows, Buffer.from(windows, 'utf16le')])
    expect(generateTypes(folder({ 'a.avsc': saved }))).toBe(generateTypes(folder({ 'a.avsc': text })))
})

test('comments, which Apache allows, change nothing', () => {
  const text = JSON.stringify({ ...record({ a: 'int' }), doc: 'http://x /* y */' }, null, 2)
  const commented = `/* Licence\n */${text.replaceAll('\n', ' // "why\r\n')}`
  const definitionOf = (content) => loadSchemaFiles(folder({ 'a.avsc': content }))[0].definition
  expect(definitionOf(commented)).toEqual(definitionOf(text))
})

test.each([
  ['{\n  "type": "record",\n  "name": oops\n}', /a\.avsc, line 3: not valid JSON/],
  ['', /a\.avsc, line 1: not valid JSON/],
  [Buffer.from('"é"', 'latin1'), /a\.avsc is not UTF-8/],
  ['['.repeat(100_000), /a\.avsc.*nested too deeply/],
  [record({ a: 'integer' }), /a\.avsc: the type "integer" is not defined/],
  [record({ a: { of: 'int', default: 'x' } }), /a\.avsc: incompatible field default/],
  [{ type: 'record', name: 'R', fields: [{ name: 'a' }] }, /a\.avsc: each field of R needs/],
  [record({ a: record({}, 'I'), b: record({ x: 'int' }, 'I') }), /a\.avsc: I is defined twice/],
])('a bad file is named with its cause (%#)', (content, message) => {
  expect(() => loadSchemaFiles(folder({ 'a.avsc': content }))).toThrow(message)
})

test('awkward names and docs give types that compile, lint and catch mistakes', async () => {
  const doc = 'ends */ throw 1 /*\n@ts-nocheck\u2028\u00a0 `${x}`'
  const dir = folder({
    'a.avsc': { ...record({ class: { of: record({ n: 'int' }, 'Data'), doc } }, 'a.Event'), doc },
    'b.avsc': record({ data: record({}, 'Buffer'), bytes: 'bytes', inner: record({}, 'class') }, 'b.Event'),
    'v1/order.avsc': record({ data: record({ n: 'int' }, 'Line') }, 'Order'),
    'v2/order.avsc': record({ data: record({ n: 'string' }, 'Line'), u: ['null', 'int', 'a.Data'] }, 'Order'),
    'c.avsc':
      '{"type":"record","name":"avro","fields":[{"name":"n","type":"long","default":9007199254740993}]}',
    'use.ts': `import * as s from './index.js'
      export const a: s.a_Event = { class: { n: 1 } }
      export const b: s.v2_order = { data: { n: 'x' }, u: { 'a.Data': { n: 1 } } }
      // @ts-expect-error
      export const c: s.v1_order = { data: { n: 'x' } }
      export const all = [s.a_Event, s.b_Event, s.v1_order, s.v2_order, s.avro_]`,
  })
  writeTypes(dir)
  const text = readFileSync(join(dir, 'index.ts'), 'utf8')
  expect(text).toContain('9007199254740993n')
  expect(compileErrors([join(dir, 'use.ts')])).toEqual([])
  const [{ messages }] = await new ESLint().lintText(text, { filePath: 'schemas/index.ts' })
  expect(messages).toEqual([])
})

test('writes only when something has changed, and never over a file of yours', () => {
  const empty = folder({})
  expect(writeTypes(empty)).toBe(false)
  expect(existsSync(join(empty, 'index.ts'))).toBe(false)

  const dir = folder({ 'a.avsc': record({ a: 'int' }) })
  const index = join(dir, 'index.ts')
  expect([writeTypes(dir), writeTypes(dir)]).toEqual([true, false])
  expect(readFileSync(index, 'utf8').split('\n')[0]).toBe(GENERATED_HEADER)
  appendFileSync(index, 'edited')
  expect(writeTypes(dir)).toBe(true)
  writeFileSync(join(dir, 'a.avsc'), JSON.stringify(record({ b: 'int' })))
  expect(writeTypes(dir)).toBe(true)
  expect(readFileSync(index, 'utf8')).toContain('b: number')
  writeFileSync(index, 'export const mine = 1')
  expect(writeTypes(dir)).toBe(false)
  expect(readFileSync(index, 'utf8')).toBe('export const mine = 1')
})
