// For a longer round with new inputs: FUZZ_SECONDS=60 npx vitest run --project local test/records/fuzz.test.ts
import zlib from 'node:zlib'
import { crc32 } from '@node-rs/crc32'
import * as fc from 'fast-check'
import { compressFrameSync } from 'lz4-napi'
import { compressSync } from 'snappy'
import { expect, test } from 'vitest'
import { ByteStream } from '../../src/avro/byte-stream.js'
import { ContainerReader } from '../../src/avro/container-reader.js'
import { BadRecord, WeirError } from '../../src/base/errors.js'
import { JsonItems } from '../../src/client/json-items.js'
import { WireReader, WireWriter } from '../../src/engines/kafka/network/wire.js'
import { committedSlice } from '../../src/engines/kafka/reading/committed-slice.js'
import { fetch } from '../../src/engines/kafka/requests/fetch.js'
import { BATCH, openBatch } from '../../src/records/batch.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { gunzip, unlz4, unsnappy, unzstd } from '../../src/records/decompress.js'
import { writeField, writeText } from '../../src/records/fields.js'
import { RecordCursor } from '../../src/records/record-cursor.js'
import { stored } from './stored.js'

const TEXT = Buffer.from(Array.from({ length: 60 }, (_, at) => `order-${at * at} is placed`).join())
/** TEXT through `zstd -19`. */
const ZSTD = Buffer.from(
  'KLUv/QRoFQUAskoZFKApHUW359KkKjZy7ySTTEQzQMUwLPan3OFQN2fVike6b8TZm1pLlrp+qlx8wvLtLNmuD6ssybEjvxVdXKrkhPqTKrnQm3l3qpyofdVtdiOLX/5QzzIBxjEQFA5FglAsgDgMhCE8qBFAbN31O7DjpAMRKAQKwWL7AS1xPHbIgLoD26EbiU+p3JJalKA2SxB2jqPhSHcXAMwGMJVXBbQqRSOmxw==',
  'base64',
)

const seconds = Number(process.env.FUZZ_SECONDS ?? 0)
const ROUND = seconds
  ? { numRuns: Infinity, plugins: [fc.interruptAfterTimeLimit(seconds * 1000)] }
  : { seed: 7, numRuns: 300 }

function fuzz(name, arbitraries, check) {
  const property = fc.property(...arbitraries, async (...inputs) => void (await check(...inputs)))
  test(name, { timeout: (seconds + 30) * 1000 }, () => fc.assert(property, ROUND))
}

/** Up to three edits, each of which replaces a few bytes, often with ones that make a length extreme. */
const damage = fc.array(
  fc.tuple(
    fc.oneof(fc.nat(24), fc.noBias(fc.nat(4000))),
    fc.oneof(fc.nat(4), fc.constantFrom(undefined, undefined, Infinity)),
    fc.array(fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff)), { maxLength: 6 }),
  ),
  { maxLength: 3 },
)

function damaged(bytes, edits) {
  for (const [place, removed, added] of edits) {
    const at = place % (bytes.length + 1)
    const rest = bytes.subarray(at + (removed ?? added.length))
    bytes = Buffer.concat([bytes.subarray(0, at), Buffer.from(added), rest])
  }
  return bytes
}

/** The result, or undefined for a refusal, which only damage excuses. */
async function unlessRefused(edits, kind, read) {
  try {
    return await read()
  } catch (error) {
    if (edits.length === 0 || !(error instanceof kind)) throw error
  }
}

function xerial(bytes) {
  const blocks = [bytes.subarray(0, 9), bytes.subarray(9)].map((part) => compressSync(part))
  const sized = blocks.flatMap((block) => [Buffer.of(0, 0, block.length >> 8, block.length), block])
  return Buffer.concat([Buffer.from('82534e41505059000000000100000001', 'hex'), ...sized])
}

const records = ['a', 'b', 'c'].map((text, timestamp) => ({
  key: Buffer.from(text),
  value: Buffer.from(text.repeat(70)),
  headers: [['h', Buffer.from(text)]],
  timestamp,
}))
const numbered = (from) => records.map((record, index) => ({ ...record, offset: from + index }))

function recordsOf(batch) {
  const found = []
  for (const at = new RecordCursor().open(batch); at.next();) {
    for (const end of [at.keyEnd, at.valueEnd, at.headersStart]) expect(end).toBeLessThanOrEqual(at.bodyEnd)
    expect(at.bodyEnd).toBeLessThanOrEqual(batch.records.length)
    found.push(at.record())
  }
  return found
}

fuzz('the records of a batch', [damage], async (edits) => {
  const batch = openBatch(stored(0, records, { body: (bytes) => damaged(bytes, edits) }))
  const found = await unlessRefused(edits, BadRecord, () => recordsOf(batch))
  if (edits.length === 0) expect(found).toEqual(numbered(0))
})

const BODIES = [undefined, zlib.gzipSync, xerial, compressFrameSync, zlib.zstdCompressSync]
const from = { topic: 'orders', partition: 0, offset: 0 }

fuzz('a fetch reply', [damage, fc.nat(4), fc.nat(200)], async (edits, attributes, kept) => {
  const log = Buffer.concat([0, 3].map((at) => stored(at, records, { attributes, body: BODIES[attributes] })))
  const out = new WireWriter().int32(0).int16(0).int32(0)
  out.structs([0], () =>
    out.uuid('A'.repeat(22)).structs([0], () => {
      out.int32(0).int16(0).int64(6).int64(6).int64(0).length(0).int32(-1).length(log.length).attach(log)
    }),
  )
  const whole = Buffer.concat(out.chunks())
  const reply = Buffer.concat([whole.subarray(0, kept), damaged(whole.subarray(kept), edits)])
  // The connection turns a RangeError into its own message.
  const read = await unlessRefused(edits, RangeError, () => fetch([], 0).read(new WireReader(reply)))
  for (const fetched of read?.partitions ?? []) {
    const slice = await unlessRefused(edits, WeirError, () => committedSlice(from, fetched))
    // Kafka's CRC leaves out a batch's base offset.
    for (const batch of slice?.batches ?? []) expect(recordsOf(batch)).toEqual(numbered(batch.baseOffset))
    if (edits.length === 0) expect(slice.nextOffset).toBe(6)
  }
})

fuzz('a batch that was damaged before it got its CRC', [damage, fc.nat(4)], async (edits, codec) => {
  const body = (bytes) => damaged((BODIES[codec] ?? Buffer.from)(bytes), edits)
  const batch = stored(0, records, { attributes: codec || 0x20, body })
  const fetched = { records: batch, aborted: [], stableEnd: 3 }
  const slice = await unlessRefused(edits, WeirError, () => committedSlice(from, fetched))
  for (const { records: bytes } of slice?.batches ?? []) {
    let count = 0
    for (const at = new RecordCursor().open(openBatch(batch, bytes)); at.next();) count++
    expect(count).toBe(batch.readInt32BE(BATCH.count))
  }
})

const FRAMED = [
  [gunzip, zlib.gzipSync(TEXT)],
  [unsnappy, compressSync(TEXT)],
  [unsnappy, xerial(TEXT)],
  [unlz4, compressFrameSync(TEXT)],
  [unlz4, compressFrameSync(TEXT, { blockChecksums: true, contentChecksum: true })],
  [unzstd, ZSTD],
  [
    unzstd,
    Buffer.concat([TEXT.subarray(0, 99), TEXT.subarray(99)].map((part) => zlib.zstdCompressSync(part))),
  ],
]

fuzz('compressed bytes', [damage, fc.constantFrom(...FRAMED)], async (edits, [expand, bytes]) => {
  const expanded = await unlessRefused(edits, Error, () => expand(damaged(bytes, edits), 2 ** 20))
  if (edits.length === 0) expect(expanded.equals(TEXT)).toBe(true)
  expect(expanded?.length ?? 0).toBeLessThanOrEqual(2 ** 20)
})

const SCHEMA = { type: 'map', values: ['null', 'string'] }
const BLOCKS = {
  null: (bytes) => bytes,
  deflate: zlib.deflateRawSync,
  zstandard: zlib.zstdCompressSync,
  snappy(bytes) {
    const checksum = Buffer.alloc(4)
    checksum.writeUInt32BE(crc32(bytes))
    return Buffer.concat([compressSync(bytes), checksum])
  },
}

fuzz(
  'a container file',
  [damage, fc.constantFrom(...Object.keys(BLOCKS)), fc.nat(150)],
  async (edits, codec, kept) => {
    const [out, marker] = [new ByteWriter(), Buffer.alloc(16, 7)]
    out.text('Obj\x01\x04')
    for (const text of ['avro.schema', JSON.stringify(SCHEMA), 'avro.codec', codec]) writeText(out, text)
    out.byte(0)
    for (let block = 0; block < 2; block++) {
      out.append(marker)
      out.varint(2)
      writeField(out, BLOCKS[codec](Buffer.from('\x02\x02a\x02\x02b\x00\x00')))
    }
    out.append(marker)
    const bytes = [out.written().subarray(0, kept), damaged(out.written().subarray(kept), edits)]
    const values = await unlessRefused(edits, BadRecord, async () => {
      const file = await ContainerReader.open(new ByteStream(bytes.values()))
      const all = []
      for await (const block of file.blocks(SCHEMA)) all.push(...block)
      return all
    })
    if (edits.length === 0) expect(values).toEqual([{ a: 'b' }, {}, { a: 'b' }, {}])
  },
)

const pieces = [
  '{',
  '}',
  '[',
  ']',
  ',',
  ':',
  '"',
  '\\',
  '\n',
  '\r',
  ' ',
  '1',
  '"a":',
  '{"a":',
  '{}',
  '{"a":"}"}',
  '\n{}\n',
]
const jumble = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 })

fuzz('JSON items', [jumble, fc.integer({ min: 1, max: 9 })], (text, size) => {
  const itemsOf = (step) => {
    const found = []
    const note = (work, line) => {
      try {
        work()
      } catch (error) {
        expect(error).toBeInstanceOf(WeirError)
        found.push({ line, bad: true })
      }
    }
    const items = new JsonItems((read, line) => note(() => found.push({ line, value: read() }), line))
    for (let at = 0; at < text.length; at += step) items.push(text.slice(at, at + step))
    note(() => items.end())
    return found
  }
  const found = itemsOf(size)
  expect(found).toEqual(itemsOf(Infinity))
  let values
  try {
    values = [JSON.parse(text)].flat()
  } catch {
    return
  }
  if (values.every((value) => value.constructor === Object))
    expect(found.map(({ value }) => value)).toEqual(values)
  else expect(found.some(({ bad }) => bad)).toBe(true)
})
