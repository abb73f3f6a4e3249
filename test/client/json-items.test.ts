import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { BadRecord } from '../../src/base/errors.js'
import { JsonItems, MAX_ITEM_LENGTH, MAX_NESTING, MAX_PARTS } from '../../src/client/json-items.js'

/** Each item's line, and its value or why it is bad. */
function itemsOf(text, size = text.length) {
  const found = []
  const items = new JsonItems((read, line) => {
    try {
      found.push([line, read()])
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error
      found.push([line, error.message])
    }
  })
  for (let at = 0; at < text.length; at += size) items.push(text.slice(at, at + size))
  items.end()
  return found
}

const layouts = [
  (values) => values.map((value) => JSON.stringify(value)).join('\n'),
  (values) => values.map((value) => `\ufeff ${JSON.stringify(value)},\n\n`).join(''),
  (values) => values.map((value) => JSON.stringify(value, null, 2)).join('\n'),
  (values) => values.map((value) => JSON.stringify(value)).join(''),
  (values) => JSON.stringify(values),
  (values) => JSON.stringify(values, null, '\t').replaceAll('\t', ''),
  (values) => JSON.stringify(values, null, '\t'),
  (values) => `[\n${values.map((value) => JSON.stringify(value)).join(',\n')}\n]`,
]

it('finds the same values in any layout, with any line ends, however the input is cut', async () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'{}[]",:\\\n é') })
  const values = fc.array(fc.dictionary(tricky, fc.oneof(tricky, fc.jsonValue({ maxDepth: 3 }))), {
    maxLength: 4,
  })
  const ends = fc.constantFrom('\n', '\r\n', '\r')
  const property = fc.property(
    values,
    fc.constantFrom(...layouts),
    ends,
    fc.integer({ min: 1, max: 50 }),
    (given, layout, end, size) => {
      const found = itemsOf(layout(given).replaceAll('\n', end), size)
      expect(stringifyJson(found.map(([, value]) => value))).toBe(
        stringifyJson(given.map((value) => parseJson(JSON.stringify(value)))),
      )
      expect(found.map(([line]) => line)).toEqual(itemsOf(layout(given)).map(([line]) => line))
    },
  )
  await fc.assert(property, { seed: 6, numRuns: 300 })
})

it('keeps a broken line from swallowing the ones after it', () => {
  const lines = ['{"a":{"b":1}', '{"a":"cut', '', 'a,b', '{"a":1,', '{"a":2}', '{"a"']
  const invalid = expect.stringContaining('not valid JSON')
  expect(itemsOf(lines.join('\r\n'))).toEqual([
    [1, invalid],
    [2, invalid],
    [4, 'not a JSON object'],
    [5, invalid],
    [6, { a: 2 }],
    [7, invalid],
  ])
})

it('refuses an item that is too deep or has too many parts, and goes on to the next', () => {
  const nested = (levels) => `{"a":${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}\n`
  const wide = `{"a":[${'[],'.repeat(MAX_PARTS)}0]}\n`
  const found = itemsOf(`\n${nested(MAX_NESTING)}${nested(MAX_NESTING + 1)}${wide}{}`)
  expect(found.map(([, value]) => (typeof value === 'string' ? value : 'read'))).toEqual([
    'read',
    'it passes the limit of 10000 levels of nesting',
    'it passes the limit of 2000000 objects and arrays',
    'read',
  ])
})

it('refuses an array that is cut short, even between two items', () => {
  expect(() => itemsOf('\n[{"a":1},')).toThrow('The array that starts on line 2 has no end')
})

it('refuses an item past the limit without reading on', () => {
  expect(() => new JsonItems(() => {}).push('x'.repeat(MAX_ITEM_LENGTH + 1))).toThrow('longer than the limit')
})
