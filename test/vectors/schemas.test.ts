import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { loadSchemaFiles } from '../../src/avro/schema-files.js'
import { generateTypes } from '../../src/codecs/typegen/index.js'
import { compileErrors, decode, encode, folder, pair, valuesOf } from '../avro/support.js'

const ROOT = '../shared/vectors'
const index = JSON.parse(readFileSync(join(ROOT, 'schemas-index.json'), 'utf8'))
const valid = index.filter((entry) => entry.apachePython === 'ok')
const textsOf = (files) => files.map((file) => ({ file, text: readFileSync(join(ROOT, file), 'utf8') }))
const load = ({ file, needs }) =>
  loadSchemaFiles(ROOT, textsOf([file, ...needs])).filter((one) => one.file === file)

test.each(valid)('$file round-trips random values', async (entry) => {
  const schemas = load(entry)
  expect(schemas).not.toEqual([])
  for (const { definition, type } of schemas) {
    const [writer, reader] = pair(definition)
    const property = fc.property(valuesOf(type), async (value) => {
      expect(await decode(reader, await encode(writer, value))).toStrictEqual(value)
      expect(reader.fromJson(parseJson(stringifyJson(value)))).toStrictEqual(value)
    })
    await fc.assert(property, { seed: 7, numRuns: 60 })
  }
})

test('each gives types that compile and fit its values, alone and all together', async () => {
  expect(valid).toHaveLength(35)
  const files = { 'all.ts': generateTypes(ROOT, textsOf(valid.map(({ file }) => file))) }
  for (const [number, entry] of valid.entries()) {
    let text = generateTypes(ROOT, textsOf([entry.file, ...entry.needs]))
    for (const { type } of load(entry).filter(({ type }) => type.fields)) {
      const name = type.name.split('.').at(-1)
      const samples = await fc.sample(valuesOf(type, fc.maxSafeInteger()), { seed: 7, numRuns: 5 })
      const source = JSON.stringify(samples, (_, one) => (typeof one === 'number' ? 0 : one)).replace(
        /\{"type":"Buffer","data":[^}]*\}/g,
        'Buffer.of()',
      )
      text += `\nexport const ${name}Samples: ${name}[] = ${source}`
    }
    files[`${number}.ts`] = text
  }
  const dir = folder(files)
  expect(compileErrors(Object.keys(files).map((name) => join(dir, name)))).toEqual([])
})

test.each([
  ['hudi-rs/HoodieDeleteRecord.avsc', 'a union has two branches of type "bytes"'],
  ['hudi-rs/HoodieDeleteRecordList.avsc', 'a union has two branches of type "bytes"'],
  ['hamba-avro/superhero-part2.avsc', 'write "Superpower" in place of {"type": "Superpower"}'],
])('%s is refused with its cause', (file, cause) => {
  const entry = index.find((one) => one.file === file)
  expect(() => load(entry)).toThrow(file)
  expect(() => load(entry)).toThrow(cause)
})
