// What a value costs to decode and encode, and to decode from an older version of its schema.
import { readFileSync } from 'node:fs'
import { readFramed, writeFramed } from '../src/avro/framing.js'
import { parseType } from '../src/avro/parse-type.js'
import { readerOf } from '../src/avro/resolve.js'
import { ByteWriter } from '../src/records/byte-writer.js'
import { Random } from './random.js'

const VALUES = 500
const ROUNDS = 101
const BYTES_A_ROUND = 1e6
const ALLOWED_RATIO = 1.2

interface Field {
  name: string
  type: unknown
  aliases?: string[]
  default?: unknown
}

const random = new Random(1)
const now = Date.UTC(2026, 0, 31)
const record = (name: string, fields: Field[]) => ({ type: 'record', name, fields })
const schemaFile = new URL('../schemas/OrderPlaced.avsc', import.meta.url)
const event = JSON.parse(readFileSync(schemaFile, 'utf8')) as { fields: Field[] }

const line = record('Line', [
  { name: 'sku', type: { type: 'string', logicalType: 'uuid' } },
  { name: 'price', type: { type: 'bytes', logicalType: 'decimal', precision: 12, scale: 2 } },
  { name: 'quantity', type: 'int' },
  { name: 'note', type: ['null', 'string'] },
  { name: 'due', type: { type: 'long', logicalType: 'timestamp-micros' } },
  { name: 'offer', type: ['null', 'double', record('Coupon', [{ name: 'code', type: 'string' }])] },
])
const invoice = record('Invoice', [
  { name: 'key', type: 'string' },
  { name: 'version', type: 'int' },
  { name: 'lines', type: { type: 'array', items: line } },
  { name: 'tags', type: { type: 'map', values: 'string' } },
])

const anEvent = () => ({
  event_id: random.id(),
  type: 'placed',
  key: random.id(),
  version: 1 + random.below(5),
  occurred_at: now + random.below(1e9),
  data: { user_id: random.id(), restaurant_id: random.id(), menu_version: random.below(9), item: 'noodles' },
})

const anInvoice = () => ({
  key: random.id(),
  version: 1 + random.below(5),
  lines: Array.from({ length: 28 }, () => ({
    sku: (random.id() + random.id()).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    price: (random.below(100_000) / 100).toFixed(2),
    quantity: random.below(9),
    note: random.percent(50) ? random.id() : null,
    due: now * 1000 + random.below(1e9),
    offer: [null, { double: 0.1 }, { Coupon: { code: random.id() } }][random.below(3)],
  })),
  tags: { channel: 'app', campaign: random.id() },
})

/** The next version of each record inside: fields reversed and renamed, ints widened, and a field added. */
function evolved(json: unknown): unknown {
  if (json === 'int') return 'long'
  if (typeof json !== 'object' || json === null) return json
  if (Array.isArray(json)) return json.map(evolved)
  const { fields, items } = json as { fields?: Field[]; items?: unknown }
  if (!fields) return items ? { ...json, items: evolved(items) } : json
  const renamed = fields.map(({ name, type }) => ({
    name: `${name}_2`,
    aliases: [name],
    type: evolved(type),
  }))
  return {
    ...json,
    fields: [{ name: 'added', type: ['null', 'string'], default: null }, ...renamed.reverse()],
  }
}

function measure(name: string, definition: unknown, make: () => unknown) {
  const [older, current] = [parseType(definition), parseType(evolved(definition))]
  const [upgrading, own] = [readerOf(older, current), readerOf(current, current)]
  const out = new ByteWriter()
  const encode = (type: typeof older, value: unknown) => {
    out.length = 0
    writeFramed(type, 1, value, out)
    return out
  }
  const olderBytes = Array.from({ length: VALUES }, () => Buffer.from(encode(older, make()).written()))
  // V8 allocates in the old generation for code whose objects live long, so a third reader makes these.
  const keeper = readerOf(older, current)
  const values = olderBytes.map((bytes) => readFramed(keeper, bytes, 0, bytes.length))
  const currentBytes = values.map((value) => Buffer.from(encode(current, value).written()))
  const size = Buffer.concat(currentBytes).length / VALUES
  const steps = [
    (at: number) => readFramed(own, currentBytes[at]!, 0, currentBytes[at]!.length),
    (at: number) => readFramed(upgrading, olderBytes[at]!, 0, olderBytes[at]!.length),
    (at: number) => encode(current, values[at]),
  ]
  // The steps take turns, so that a busy moment falls on each alike.
  const rounds = Array.from({ length: ROUNDS }, () =>
    steps.map((step) => nanosecondsOf(step, BYTES_A_ROUND / size)),
  )
  const [decode, decodeOlder, encoding] = steps.map((_, step) => median(rounds.map((round) => round[step]!)))
  const ratio = median(rounds.map((round) => round[1]! / round[0]!))
  if (ratio > ALLOWED_RATIO) process.exitCode = 1
  return {
    value: name,
    bytes: Math.round(size),
    'decode, ns': decode,
    'decode older, ns': decodeOlder,
    'older / current': Number(ratio.toFixed(2)),
    'encode, ns': encoding,
  }
}

function nanosecondsOf(step: (at: number) => unknown, count: number): number {
  const before = process.cpuUsage()
  for (let done = 0; done < count; done++) step(done % VALUES)
  const { user, system } = process.cpuUsage(before)
  return Math.round(((user + system) * 1000) / count)
}

function median(numbers: number[]): number {
  return numbers.sort((a, b) => a - b)[numbers.length >> 1]!
}

console.table([measure('OrderPlaced', event, anEvent), measure('nested', invoice, anInvoice)])
