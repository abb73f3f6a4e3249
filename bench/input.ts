import { run } from '../test/services/processes.js'
import { javaArguments } from './java.js'
import type { Registered } from './schemas.js'
import type { Event } from './workload.js'

const FRAME = 5

/** Writes the events through Java's producer, as Avro in Confluent's framing. */
export async function writeInput(brokers: string, events: Iterable<Event>, schemas: Map<string, Registered>) {
  const buffer = Buffer.alloc(1 << 20)
  const written = { events: 0, bytes: 0 }
  function* lines() {
    let chunk = ''
    for (const { topic, timestamp, key, value } of events) {
      const { id, type } = schemas.get(topic)!
      buffer.writeInt32BE(id, 1)
      const end = type.encode(value, buffer, FRAME)
      chunk += `${topic}\t${timestamp}\t${key}\t${buffer.toString('base64', 0, end)}\n`
      written.bytes += end
      if (++written.events % 1000 > 0) continue
      yield chunk
      chunk = ''
    }
    yield chunk
  }
  await run('java', await javaArguments('Client', [brokers, 'write']), { input: lines() })
  return written
}
