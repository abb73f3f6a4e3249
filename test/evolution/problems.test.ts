import { describe, expect, test } from 'vitest'
import { compareFiles } from '../../src/evolution/files.js'
import { problemsOf, problemText } from '../../src/evolution/problems.js'
import { record } from '../avro/support.js'

const judge = ([now, ...earlier], level = 'FULL_TRANSITIVE') =>
  problemsOf(
    now,
    earlier.map((definition, at) => ({ label: `v${earlier.length - at}`, definition })),
    level,
  ).map(problemText)
const decimal = (precision, scale) => ({ type: 'bytes', logicalType: 'decimal', precision, scale })
const long = (logicalType) => ({ type: 'long', logicalType })
const symbols = (list, more = {}) => ({ type: 'enum', name: 'E', symbols: list, ...more })

test('names the field, the reason and the way out', () => {
  const order = (fields) => record({ lines: { type: 'array', items: record(fields, 'Line') } }, 'Order')
  expect(judge([order({ tip: 'int' }), order({ price: 'int' })])).toEqual([
    'Order.lines[].tip is new and has no default, so old records cannot be read (against v1). Add a default.',
    expect.stringMatching(
      /^Order.lines\[\].price is gone and had no default, so subscribers .* Keep the field/,
    ),
  ])
})

test.each([
  [long('timestamp-millis'), long('timestamp-micros'), 'was timestamp-millis and is now timestamp-micros'],
  [long('timestamp-millis'), long('local-timestamp-millis'), 'another value'],
  [{ type: 'int', logicalType: 'date' }, long('timestamp-millis'), 'was date'],
  [decimal(9, 2), decimal(10, 3), 'was decimal(9, 2) and is now decimal(10, 3)'],
  [decimal(9, 2), decimal(8, 2), 'not fit'],
  ['bytes', decimal(9, 2), 'was bytes'],
  [['null', long('timestamp-millis')], ['null', long('timestamp-nanos')], 'another value'],
  [['null', 'int'], 'int', 'can no longer be null'],
  [symbols(['A', 'B']), symbols(['A']), 'has lost B'],
])('%j does not become %j, even backward', (was, is, reason) => {
  expect(judge([record({ v: is }), record({ v: was })], 'BACKWARD')).toEqual([
    expect.stringContaining(reason),
  ])
})

test.each([
  ['int', 'long', 'was int and is now long'],
  [decimal(9, 2), decimal(12, 2), 'not fit'],
  ['int', ['null', 'int'], 'can now be null'],
  [symbols(['A']), symbols(['A', 'B'], { default: 'A' }), 'has gained B'],
])('%j becomes %j backward only', (was, is, reason) => {
  const versions = [record({ v: is }), record({ v: was })]
  expect(judge(versions, 'BACKWARD')).toEqual([])
  expect(judge(versions)).toEqual([expect.stringContaining(reason)])
})

test.each([
  ['long', long('timestamp-millis')],
  ['string', { type: 'string', logicalType: 'uuid' }],
  [symbols(['A'], { default: 'A' }), symbols(['A', 'B'], { default: 'A' })],
  [
    record({ next: ['null', 'N'] }, 'a.N'),
    record({ next: ['null', 'N'], n: { of: 'int', default: 0 } }, 'b.N'),
  ],
])('%j may become %j', (was, is) => expect(judge([record({ v: is }), record({ v: was })])).toEqual([]))

test('a name that comes back with another type breaks the records that are still in the topic', () => {
  const versions = [
    record({ v: { of: 'int', default: 0 } }),
    record({}),
    record({ v: { of: 'string', default: '' } }),
  ]
  expect(judge(versions, 'FULL')).toEqual([])
  expect(judge(versions)).toEqual([expect.stringContaining('(against v1)')])
})

test('an earlier break does not block later changes', () => {
  expect(
    judge([
      record({ v: 'int', w: { of: 'int', default: 0 } }),
      record({ v: 'int' }),
      record({ v: 'string' }),
    ]),
  ).toEqual([])
})

describe('files', () => {
  const listed = (files) => Object.entries(files).map(([file, definition]) => ({ file, definition }))
  const statuses = (now, before) =>
    compareFiles(listed(now), [{ label: 'main', schemas: listed(before) }], 'FULL').map(
      ({ file, status }) => `${file} ${status}`,
    )
  const [a, broken] = [record({ v: 'int' }, 'A'), record({ v: 'string' }, 'A')]
  const b = record({ v: 'int' }, 'B')

  test.each([
    ['moved', { 'x/a': a }, ['x/a unchanged']],
    ['moved and broken', { z: broken }, ['z incompatible']],
    ['renamed inside its file', { a: b }, ['a incompatible']],
    ['renamed with its file', { b }, ['b new', 'a removed']],
    ['given a v2 of the same name', { a, 'v2/a': broken }, ['a unchanged', 'v2/a new']],
    ['taken into another', { c: record({ a }, 'C') }, ['c new']],
  ])('a schema that is %s', (_, now, expected) => expect(statuses(now, { a })).toEqual(expected))
})
