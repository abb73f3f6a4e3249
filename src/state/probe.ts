import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { createRequire } from 'node:module'

const LEAST_MS = 20_000
const BYTES_PER_MS = 10_000

// Reads every entry, and writes one again, which reads the list of free pages.
const PROGRAM = `
const [lmdb, path] = process.argv.slice(1)
const db = require(lmdb).open({ path, noSubdir: true, encoding: 'binary', keyEncoding: 'binary' })
let count = 0
let last
for (const entry of db.getRange()) {
  if (last && Buffer.compare(last.key, entry.key) >= 0) process.exit(1)
  last = entry
  count++
}
if (count !== db.getStats().entryCount) process.exit(1)
if (last) db.transactionSync(() => void db.putSync(last.key, last.value))
db.close()`

/** Whether an lmdb file is whole. A damaged one crashes the process that reads it, so another process does. */
export function survivesReading(file: string): boolean {
  const lmdb = createRequire(import.meta.url).resolve('lmdb')
  const { status } = spawnSync(process.execPath, ['-e', PROGRAM, lmdb, file], {
    env: { ...process.env, NODE_OPTIONS: '' },
    stdio: 'ignore',
    timeout: LEAST_MS + Math.ceil(statSync(file).size / BYTES_PER_MS),
    killSignal: 'SIGKILL',
  })
  return status === 0
}
