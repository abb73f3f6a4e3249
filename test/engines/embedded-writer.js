// Commits a count to a log and to a compacted table for ever, and prints each count that was acknowledged.
import { writeSync } from 'node:fs'
import { open } from 'lmdb'
import { openEmbeddedEngine } from '../../build/engines/embedded/index.js'
import { BatchWriter } from '../../build/records/batch-writer.js'

const [dir, name] = process.argv.slice(2)

if (name === 'lock-holder') {
  const db = open({ path: dir, noSubdir: false, overlappingSync: false, maxReaders: 1024, useVersions: true })
  db.transactionSync(() => {
    db.putSync(['topic', 'never-committed'], 'x', 0)
    writeSync(1, '0\n')
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
  })
}

function write(topic, value) {
  const writer = new BatchWriter()
  writer.append({ key: Buffer.from(name), value, headers: [], timestamp: Date.now() })
  return { topic, partition: 0, batches: writer.finish() }
}

const producer = await openEmbeddedEngine(dir).openProducer(name)
for (let count = 1; ; count++) {
  const event = Buffer.from(String(count))
  // Large enough to be compacted every few commits.
  const row = Buffer.from(String(count).padEnd(200_000))
  await producer.commit({ writes: [write('log', event), write('latest', row)] })
  writeSync(1, `${count}\n`)
}
