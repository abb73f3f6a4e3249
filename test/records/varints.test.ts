import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { BadRecord } from '../../src/base/errors.js'
import { ByteReader } from '../../src/records/byte-reader.js'
import { ByteWriter, varintSize } from '../../src/records/byte-writer.js'

const options = { seed: 1, numRuns: 2000 }

/** Zigzag, in arithmetic that cannot round. */
function reference(value) {
  let rest = value < 0n ? -value * 2n - 1n : value * 2n
  const bytes = []
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128)
  return Buffer.from([...bytes, Number(rest)])
}

function written(value) {
  const out = new ByteWriter(1)
  out.varint(value)
  return out.written()
}

const read = (bytes) => new ByteReader().open(bytes).varint()
const edges = Array.from({ length: 54 }, (_, bits) =>
  [-1, 0, 1].flatMap((step) => [2 ** bits + step, step - 2 ** bits]),
)
  .flat()
  .filter(Number.isSafeInteger)
const anyWidth = fc
  .tuple(fc.maxSafeInteger(), fc.nat(53))
  .map(([value, shift]) => Math.floor(value / 2 ** shift))

it('writes and reads every safe integer as exact arithmetic does', async () => {
  const agrees = (value) => written(value).equals(reference(BigInt(value))) && read(written(value)) === value
  expect(edges.filter((value) => !agrees(value))).toEqual([])
  await fc.assert(fc.property(anyWidth, agrees), options)
})

it('never passes off a larger number as a safe one', async () => {
  const unsafe = fc.oneof(fc.bigInt(2n ** 53n, 2n ** 63n - 1n), fc.bigInt(-(2n ** 63n), -(2n ** 53n)))
  await fc.assert(
    fc.property(unsafe, (value) => !Number.isSafeInteger(read(reference(value)))),
    options,
  )
})

it('knows the size of every 32-bit number', async () => {
  const int32 = fc.oneof(fc.integer(), fc.constantFrom(...edges.filter((value) => (value | 0) === value)))
  await fc.assert(
    fc.property(int32, (value) => varintSize(value) === written(value).length),
    options,
  )
})

it('refuses a number that is cut short or too long', () => {
  for (const value of edges) expect(() => read(written(value).subarray(0, -1))).toThrow(BadRecord)
  expect(() => read(Buffer.from([...Array(10).fill(0x80), 0]))).toThrow('longer than 10 bytes')
})

it('writes text as Buffer does', async () => {
  const agrees = (texts) => {
    const out = new ByteWriter(1)
    for (const text of texts) out.text(text)
    return out.written().equals(Buffer.from(texts.join('')))
  }
  const text = fc.oneof(fc.string({ maxLength: 100, size: 'max' }), fc.string({ unit: 'binary' }))
  await fc.assert(fc.property(fc.array(text), agrees), { seed: 1 })
})
