import { run } from '../test/services/processes.js'
import { javaArguments } from './java.js'
import type { Registered } from './schemas.js'
import type { Event } from './workload.js'

const FRAME = 5

/**
 * Writes the events through Java's producer, as Avro in Confluent's framing, or as plain JSON to a topic with no
 * schema. `settings` are the producer's, as `name=value`.
 */
export async function writeInput(
  brokers: string,
  events: Iterable<Event>,
  schemas: Map<string, Registered>,
  settings: string[] = [],
) {
  const buffer = Buffer.alloc(1 << 20)
  const written = { events: 0, bytes: 0 }
  function encode(value: object, schema: Registered | undefined): number {
    if (!schema) return buffer.write(JSON.stringify(value))
    buffer.writeInt32BE(schema.id, buffer.writeUInt8(0))
    return schema.type.encode(value, buffer, FRAME)
  }
  function* lines() {
    let chunk = ''
    for (const { topic, timestamp, key, value } of events) {
      const end = encode(value, schemas.get(topic))
      chunk += `${topic}\t${timestamp}\t${key}\t${buffer.toString('base64', 0, end)}\n`
      written.bytes += end
      if (++written.events % 1000 > 0) continue
      yield chunk
      chunk = ''
    }
    yield chunk
  }
  await run('java', await javaArguments('Client', [brokers, 'write', ...settings]), { input: lines() })
  return written
}
