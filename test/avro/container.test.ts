import { deflateRawSync } from 'node:zlib'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteStream } from '../../src/avro/byte-stream.js'
import { ContainerReader, MAX_BLOCK_BYTES } from '../../src/avro/container-reader.js'
import { ContainerWriter } from '../../src/avro/container-writer.js'
import { ByteWriter } from '../../src/records/byte-writer.js'

async function read(bytes, size = bytes.length) {
  const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  )
  const file = await ContainerReader.open(new ByteStream(pieces.values()))
  const values = []
  for await (const block of file.blocks('string')) values.push(...block)
  return values
}

function fileOf(blocks) {
  const writer = new ContainerWriter('string')
  return [[], ...blocks].map((values) => (values.forEach((value) => writer.add(value)), writer.take()))
}

test('reads back what it wrote, however the bytes arrive', () =>
  fc.assert(
    fc.property(
      fc.array(fc.array(fc.string({ unit: 'grapheme' }))),
      fc.integer({ min: 1, max: 50 }),
      async (blocks, size) => {
        expect(await read(Buffer.concat(fileOf(blocks)), size)).toEqual(blocks.flat())
      },
    ),
    { seed: 1, numRuns: 50 },
  ))

test('refuses a file that ends within its header or a block', async () => {
  const [header, block] = fileOf([['a', 'b']])
  const bytes = Buffer.concat([header, block])
  for (let length = 4; length < bytes.length; length++) {
    if (length !== header.length) await expect(read(bytes.subarray(0, length))).rejects.toThrow('cut short')
  }
})

test('refuses a block that is too large, or that its count does not match', async () => {
  const [header] = fileOf([])
  const withBlock = (count, content, size) => {
    const [out, stored] = [new ByteWriter(), deflateRawSync(content, { level: 1 })]
    out.varint(count)
    out.varint(size ?? stored.length)
    return read(Buffer.concat([header, out.written(), stored, header.subarray(-16)]))
  }
  await expect(withBlock(1, Buffer.of(0), MAX_BLOCK_BYTES + 1)).rejects.toThrow('limit of 64 MB')
  await expect(withBlock(1, Buffer.alloc(MAX_BLOCK_BYTES + 1))).rejects.toThrow('limit of 64 MB')
  await expect(withBlock(2 ** 40, Buffer.of(0))).rejects.toThrow('claims')
  await expect(withBlock(1, Buffer.of(0, 0))).rejects.toThrow('more than its records')
})

/** Twenty times 'crème', as fastavro writes it. */
const WRITTEN = {
  zstandard:
    'T2JqAQQUYXZyby5jb2RlYxJ6c3RhbmRhcmQWYXZyby5zY2hlbWEQInN0cmluZyIAoKOkES0Fl/bgHvwFwVHWASguKLUv/SCMdQAAOAxjcsOobWUBAAJRxQigo6QRLQWX9uAe/AXBUdYB',
  bzip2:
    'T2JqAQQUYXZyby5jb2RlYwpiemlwMhZhdnJvLnNjaGVtYRAic3RyaW5nIgBqVQ9klagvZ0Pp/pYWCE2ZKHBCWmg5MUFZJlNZPYndOAAACcGUAAQKAhAAAEAIACAAMQwAUqBpsmicJ4nSYTCfF3JFOFCQPYndOGpVD2SVqC9nQ+n+lhYITZk=',
  xz: 'T2JqAQQUYXZyby5jb2RlYwR4ehZhdnJvLnNjaGVtYRAic3RyaW5nIgD+jwAUXJVeDM6dJ7qtg4qTKKAB/Td6WFoAAATm1rRGAgAhARYAAAB0L+Wj4ACLAA5dAAYZzBjAqxWRzTT/WAAAAAAAtN+V7qwBUl4AASqMAQAAAHvIyKmxxGf7AgAAAAAEWVr+jwAUXJVeDM6dJ7qtg4qT',
}

test.each(Object.keys(WRITTEN))('reads %s, and survives damage to any byte of its block', async (codec) => {
  const bytes = Buffer.from(WRITTEN[codec], 'base64')
  expect(await read(bytes)).toEqual(Array(20).fill('crème'))
  const marker = bytes.subarray(-16)
  const start = bytes.indexOf(marker) + 16
  for (let at = start; at < bytes.length - 16; at++) {
    const damaged = Buffer.from(bytes)
    damaged[at] ^= 0x55
    await read(damaged).catch((error) => expect(error.name).toBe('BadRecord'))
  }
  const block = bytes.subarray(start + (bytes[start + 1] > 0x7f ? 3 : 2), -16)
  const cut = Buffer.concat([bytes.subarray(0, start + 1), Buffer.of(2 * 20), block.subarray(0, 20), marker])
  await expect(read(cut)).rejects.toThrow('damaged')
})
