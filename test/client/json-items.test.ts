import fc from 'fast-check'
import { expect, it } from 'vitest'
import { JsonItems, MAX_ITEM_LENGTH } from '../../src/client/json-items.js'

function itemsOf(text, size = text.length) {
  const found = []
  const items = new JsonItems((item, line) => found.push([line, item]))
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
  (values) => JSON.stringify(values, null, '\t'),
  (values) => `[\n${values.map((value) => JSON.stringify(value)).join(',\n')}\n]`,
]

it('finds the same values in any layout, with any line ends, however the input is cut', () => {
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
      expect(JSON.stringify(found.map(([, item]) => JSON.parse(item)))).toBe(JSON.stringify(given))
      expect(found.map(([line]) => line)).toEqual(itemsOf(layout(given)).map(([line]) => line))
    },
  )
  fc.assert(property, { seed: 6, numRuns: 300 })
})

it('keeps a broken line from swallowing the ones after it', () => {
  const lines = ['{"a":{"b":1}', '{"a":"cut', '', 'a,b', '{"a":1,', '{"a":2}', '{"a"']
  expect(itemsOf(lines.join('\r\n')).map(([line, item]) => [line, item.trim()])).toEqual(
    lines.map((text, index) => [index + 1, text]).filter(([, text]) => text),
  )
})

it('refuses an array that is cut short, even between two items', () => {
  expect(() => itemsOf('\n[{"a":1},')).toThrow('The array that starts on line 2 has no end')
})

it('refuses an item past the limit without reading on', () => {
  expect(() => new JsonItems(() => {}).push('x'.repeat(MAX_ITEM_LENGTH + 1))).toThrow('longer than the limit')
})
