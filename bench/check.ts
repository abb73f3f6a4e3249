import { inspect, isDeepStrictEqual } from 'node:util'
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import type { Services } from '../test/services/index.js'
import { run } from '../test/services/processes.js'
import { javaArguments } from './java.js'

export type Rows = Iterable<readonly [key: string, row: object]>

/**
 * Throws unless the table holds exactly these rows. Java's consumer reads; the stock registry client decodes.
 * With `'records'`, it is a topic in which each key must come once.
 */
export async function checkTable(
  env: Services['env'],
  topic: string,
  expected: Rows,
  read: 'rows' | 'records' = 'rows',
) {
  const output = await run('java', await javaArguments('Client', [env.WEIR_BROKERS, read, topic]))
  const lines = output.toString().split('\n').slice(0, -1)
  const registry = new SchemaRegistry({ host: env.WEIR_REGISTRY })
  const stored = lines.map((line) => line.split('\t') as [string, string])
  await checkRows(topic, stored, expected, (value) => registry.decode(Buffer.from(value, 'base64')))
}

/** Throws unless `found` and `expected` have the same keys, once each, with equal rows. */
export async function checkRows<Stored>(
  topic: string,
  found: Iterable<readonly [string, Stored]>,
  expected: Rows,
  decode: (value: Stored) => unknown = (value) => value,
) {
  const wrong = (problem: string) => new Error(`The run is void: in ${topic}, ${problem}.`)
  const stored = new Map<string, Stored>()
  for (const [key, value] of found) {
    if (stored.has(key)) throw wrong(`the key ${key} is there twice`)
    stored.set(key, value)
  }
  for (const [key, row] of expected) {
    const value = stored.get(key)
    if (value === undefined) throw wrong(`the row ${key} is missing`)
    const decoded = { ...((await decode(value)) as object) }
    if (!isDeepStrictEqual(decoded, row))
      throw wrong(`the row ${key} is ${inspect(decoded)}, not ${inspect(row)}`)
    stored.delete(key)
  }
  for (const key of stored.keys()) throw wrong(`the row ${key} should not exist`)
}
