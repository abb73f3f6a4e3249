// What one event costs to decode and encode in each format, in CPU time. The formats take turns in each round.
import { z } from 'zod'
import { Codecs } from '../src/codecs/codec.js'
import { json, jsonSchema, protobuf, type Schema } from '../src/declarations/schema.js'
import { topic } from '../src/declarations/topic.js'
import { ByteWriter } from '../src/records/byte-writer.js'
import { memoryRegistry } from '../src/testing/memory-log.js'
import { OrderPlaced } from '../schemas/index.js'
import { Random } from './random.js'

const ROUNDS = 21
const CALLS = 10_000

const [text, whole] = [z.string(), z.int()]
const Event = z.object({
  ...{ event_id: text, type: z.enum(['placed']), key: text, version: whole, occurred_at: whole },
  data: z.object({ user_id: text, restaurant_id: text, menu_version: whole, item: text }),
})
const PROTO = `syntax = "proto3";
  message Event { string event_id = 1; Type type = 2; string key = 3; int32 version = 4; int64 occurred_at = 5; Data data = 6; }
  message Data { string user_id = 1; string restaurant_id = 2; int32 menu_version = 3; string item = 4; }
  enum Type { unknown = 0; placed = 1; }`
const FORMATS: Record<string, Schema> = {
  Avro: OrderPlaced,
  Protobuf: protobuf({ message: 'Event', files: { 'event.proto': PROTO } }),
  'JSON Schema': jsonSchema(z.toJSONSchema(Event)),
  'Plain JSON (zod)': json(Event),
}

const random = new Random(1)
const value = {
  ...{
    event_id: random.id(),
    type: 'placed',
    key: random.id(),
    version: 1,
    occurred_at: Date.UTC(2026, 0, 31),
  },
  data: { user_id: random.id(), restaurant_id: random.id(), menu_version: 3, item: 'noodles' },
}

function microseconds(call: () => unknown): number {
  const before = process.cpuUsage()
  for (let count = 0; count < CALLS; count++) call()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / CALLS
}

const codecs = new Codecs(memoryRegistry())
const cases = []
for (const [name, schema] of Object.entries(FORMATS)) {
  const codec = codecs.of(topic('events', schema))
  await codec.prepareToWrite()
  cases.push({ name, codec, out: new ByteWriter(), encode: [] as number[], decode: [] as number[] })
}
for (let round = 0; round < ROUNDS; round++) {
  for (const { codec, out, encode, decode } of cases) {
    encode.push(microseconds(() => ((out.length = 0), codec.encode(value, out))))
    decode.push(microseconds(() => codec.decode(out.bytes, 0, out.length)))
  }
}
const median = (times: number[]): string => `${times.sort((a, b) => a - b)[ROUNDS >> 1]!.toFixed(2)} µs`
console.log('| Format | Bytes | Decode | Encode |\n|---|---|---|---|')
for (const { name, out, encode, decode } of cases)
  console.log(`| ${name} | ${out.length} | ${median(decode)} | ${median(encode)} |`)
