import { deflateRawSync } from 'node:zlib'
import fc from 'fast-check'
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
    fc.asyncProperty(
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
