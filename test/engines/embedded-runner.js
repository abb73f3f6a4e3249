// A process or thread that commits to both partitions of a topic for ever, and reports each acknowledged commit.
import { writeSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { parentPort } from 'node:worker_threads'
import { openEmbeddedEngine } from '../../build/engines/embedded/index.js'
import { BatchWriter } from '../../build/records/batch-writer.js'

const [dir, name, sessionTimeoutMs] = process.argv.slice(2)
const report = (what) => (parentPort ? parentPort.postMessage(what) : writeSync(1, `${what}\n`))
const engine = openEmbeddedEngine(dir)
const producer = await engine.openProducer(name)

async function commitForEver(member) {
  for (let count = 1; ; count++) {
    const writes = [0, 1].map((partition) => {
      const writer = new BatchWriter()
      writer.append({ key: Buffer.from(name), value: Buffer.from(String(count)), headers: [], timestamp: 0 })
      return { topic: 'events', partition, batches: writer.finish() }
    })
    const offsets = [{ topic: 'events', partition: 0, offset: count }]
    await producer.commit({ writes, consumed: member && { member, offsets } })
    report(count)
    await nextTurn()
  }
}

if (!sessionTimeoutMs) await commitForEver()
engine.joinGroup({
  group: 'job',
  instanceId: name,
  topics: ['events'],
  sessionTimeoutMs: Number(sessionTimeoutMs),
  userData: () => Buffer.alloc(0),
  assign: () => new Map(),
  assigned: (member) => void commitForEver(member),
  revoked: async () => {},
  failed: report,
})
