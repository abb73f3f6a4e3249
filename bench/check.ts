import { inspect, isDeepStrictEqual } from 'node:util'
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import type { Services } from '../test/services/index.js'
import { run } from '../test/services/processes.js'
import { javaArguments } from './java.js'

/** Throws unless the table holds exactly these rows. Java's consumer reads; the stock registry client decodes. */
export async function checkTable(env: Services['env'], topic: string, expected: Iterable<[string, object]>) {
  const wrong = (problem: string) => new Error(`The run is void: in ${topic}, ${problem}.`)
  const output = await run('java', await javaArguments('Client', [env.WEIR_BROKERS, 'read', topic]))
  const stored = new Map<string, string>()
  for (const line of output.toString().split('\n').slice(0, -1)) {
    const [key, value] = line.split('\t') as [string, string]
    if (stored.has(key)) throw wrong(`the key ${key} is in two partitions`)
    stored.set(key, value)
  }

  const registry = new SchemaRegistry({ host: env.WEIR_REGISTRY })
  for (const [key, row] of expected) {
    const value = stored.get(key)
    if (value === undefined) throw wrong(`the row ${key} is missing`)
    const found = { ...((await registry.decode(Buffer.from(value, 'base64'))) as object) }
    if (!isDeepStrictEqual(found, row))
      throw wrong(`the row ${key} is ${inspect(found)}, not ${inspect(row)}`)
    stored.delete(key)
  }
  for (const key of stored.keys()) throw wrong(`the row ${key} should not exist`)
}
