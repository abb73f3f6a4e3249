import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { FrameReader, NotKafka } from '../../../src/engines/kafka/network/socket.js'
import { WireReader, WireWriter } from '../../../src/engines/kafka/network/wire.js'

const seeded = { seed: 7, numRuns: 100 }

describe('the flexible encoding', () => {
  it('reads back what was written', async () => {
    const item = fc.record({
      text: fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }),
      offset: fc.maxSafeInteger(),
      id: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      bytes: fc.nat(20_000).map((size) => Buffer.alloc(size, size).toString('hex')),
    })
    const property = fc.property(fc.array(item), (items) => {
      const out = new WireWriter().structs(items, () => {})
      out.structs(items, ({ text, offset, id, bytes }) => {
        out.string(text).int64(offset).bigint(id)
        out.length(bytes.length / 2).attach(Buffer.from(bytes, 'hex'))
      })
      const reply = new WireReader(Buffer.concat(out.chunks()))
      expect(reply.structs(() => 0)).toHaveLength(items.length)
      const read = () => ({
        text: reply.string(),
        offset: reply.int64(),
        id: reply.bigint(),
        bytes: reply.bytes().toString('hex'),
      })
      expect(reply.structs(read)).toEqual(items)
    })
    await fc.assert(property, seeded)
  })

  it('hands attached bytes on without a copy', () => {
    const bytes = Buffer.alloc(10)
    expect(new WireWriter().int8(1).attach(bytes).chunks()[1]).toBe(bytes)
  })

  it('skips tagged fields that hold something', () => {
    const reply = new WireReader(Buffer.from('02' + '0007' + '02' + '0003aabbcc' + '0501dd' + '0009', 'hex'))
    expect([reply.structs(() => reply.int16()), reply.int16()]).toEqual([[7], 9])
  })

  it('refuses a reply that is cut short', () => {
    expect(() => new WireReader(Buffer.from('05aabb', 'hex')).bytes()).toThrow('cut short')
  })
})

describe('frames', () => {
  function feed(stream, reads) {
    const frames = []
    const reader = new FrameReader((frame) => frames.push(frame))
    for (let at = 0, turn = 0; at < stream.length; turn++) {
      const count = stream.copy(reader.space(), 0, at, at + reads[turn % reads.length])
      reader.received(count)
      at += count
    }
    return frames
  }

  it('come out whole, however the stream is cut', async () => {
    const size = fc.oneof(fc.integer({ min: 4, max: 20 }), fc.integer({ min: 4, max: 40_000 }))
    const reads = fc.array(fc.constantFrom(1, 2, 3, 5, 30, 70_000), { minLength: 1 })
    const property = fc.property(fc.array(size, { maxLength: 6 }), reads, (sizes, reads) => {
      const frames = sizes.map((size, index) => Buffer.alloc(size, `frame ${index}.`))
      const stream = frames.flatMap((frame) => [...new WireWriter().int32(frame.length).chunks(), frame])
      expect(feed(Buffer.concat(stream), reads).map(String)).toEqual(frames.map(String))
    })
    await fc.assert(property, seeded)
  })

  it('are not made of another protocol', () => {
    expect(() => feed(Buffer.from('HTTP/1.1 400'), [99])).toThrow(NotKafka)
  })
})
