import { jsonSchema, protobuf, topic } from 'weir-streams'
import { whenReady } from '../../src/base/errors.js'
import { Codecs } from '../../src/codecs/codec.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { memoryRegistry } from '../../src/testing/memory-log.js'

export const MONEY = 'syntax = "proto3"; package shop; message Money { sint64 cents = 1; }'
export const ORDER = `syntax = "proto3";
package shop;
import "common/money.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/wrappers.proto";
// An order, as it was placed.
message Order {
  enum State { NEW = 0; PAID = 1; }
  message Meta { int64 seq = 1; string event_id = 2; }
  string key = 1;
  Meta meta = 2;
  uint64 big = 3;
  State state = 4;
  repeated int32 sizes = 5;
  map<int64, Money> prices = 6;
  oneof method { string card = 7; Money cash = 8; }
  optional bool gift = 9;
  bytes token = 10;
  google.protobuf.Timestamp at = 11;
  google.protobuf.Duration wait = 12;
  google.protobuf.Struct extra = 13;
  google.protobuf.Int64Value tip = 14;
  repeated Order parts = 15;
}
message Refund { string key = 1; sfixed64 amount = 2; double rate = 3; }`

export const proto = (message, text = ORDER) =>
  protobuf({ message, files: { 'order.proto': text, 'common/money.proto': MONEY } })

export const FULL_ORDER = {
  key: 'o-1',
  meta: { seq: -(2n ** 63n), event_id: 'é' },
  big: 2n ** 64n - 1n,
  state: 'PAID',
  sizes: [-1, 0, 300],
  prices: { '9007199254740993': { cents: -(2n ** 53n) - 1n } },
  method: { cash: { cents: 0 } },
  gift: false,
  token: Buffer.from([0, 255]),
  at: '2026-01-31T18:30:00.000000001Z',
  wait: '-1.500s',
  extra: { a: [1, null, 'x', { b: true }] },
  tip: 0,
  parts: [],
}

const $schema = 'http://json-schema.org/draft-07/schema#'
export const ADDRESS = {
  $schema,
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
}
export const USER = {
  $schema,
  title: 'User',
  type: 'object',
  properties: {
    key: { type: 'string' },
    count: { type: 'integer' },
    plan: { enum: ['free', 'paid'], default: 'free' },
    homes: { type: 'array', items: { $ref: 'address.schema.json' } },
  },
  required: ['key', 'count'],
}
export const user = (schema = USER) => jsonSchema(schema, { 'address.schema.json': ADDRESS })

/** A codec as a process of its own would have it, with promises in place of `Pending`. */
export function open(schema, registry = memoryRegistry(), options = {}, name = 't') {
  const codec = new Codecs(registry).of(topic(name, schema, options))
  const write = (value) =>
    whenReady(() => {
      const out = new ByteWriter()
      codec.encode(value, out)
      return out.written()
    })
  const read = (bytes) => whenReady(() => codec.decode(bytes, 0, bytes.length))
  return { codec, registry, write, read, again: async (value) => read(await write(value)) }
}

export async function across(writer, reader, value) {
  const { write, registry } = open(writer)
  return open(reader, registry).read(await write(value))
}
