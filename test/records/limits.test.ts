import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import zlib from 'node:zlib'
import { compressFrameSync } from 'lz4-napi'
import { compressSync } from 'snappy'
import { expect, test } from 'vitest'
import { MAX_EXPANDED_BYTES } from '../../src/engines/kafka/reading/committed-slice.js'
import { ROOT } from '../support/project.js'
import { stored } from './stored.js'

const OPEN_BATCH = `
  import { buffer } from 'node:stream/consumers'
  import { committedSlice } from './build/engines/kafka/reading/committed-slice.js'
  const records = await buffer(process.stdin)
  const before = process.resourceUsage().maxRSS
  try {
    committedSlice({ topic: 't', partition: 0, offset: 0 }, { records, aborted: [] })
  } catch ({ message }) {
    console.log(JSON.stringify({ message, grown: (process.resourceUsage().maxRSS - before) * 1024 }))
  }`

const MEGABYTE = Buffer.alloc(2 ** 20)
const gigabyteOf = (bytes) => Buffer.concat(Array(1024).fill(bytes))
const hex = (text) => Buffer.from(text, 'hex')
function xerialBomb() {
  const block = Buffer.concat([Buffer.alloc(4), compressSync(MEGABYTE.subarray(0, 2 ** 18))])
  block.writeUInt32BE(block.length - 4)
  return Buffer.concat([hex('82534e41505059000000000100000001'), gigabyteOf(block)])
}

test.concurrent.each([
  ['gzip', 1, () => gigabyteOf(zlib.gzipSync(MEGABYTE))],
  ['snappy', 2, xerialBomb],
  ['lz4', 3, () => gigabyteOf(compressFrameSync(MEGABYTE))],
  // Blocks that each repeat one byte 128 KB times.
  ['zstd', 4, () => hex(`28b52ffd0038${'02001000'.repeat(8192)}03001000`)],
  ['zstd with a window of 1 GB', 4, () => hex('28b52ffd00a00200100003001000')],
])('a batch of %s past the limit is refused in little more memory than that', async (_, attributes, body) => {
  const flags = ['--max-old-space-size=32', '--input-type=module', '-e', OPEN_BATCH]
  const running = promisify(execFile)(process.execPath, flags, { cwd: ROOT })
  running.child.stdin.end(stored(0, ['a'], { attributes, body }))
  const { message, grown } = JSON.parse((await running).stdout)
  expect(message).toContain('more than the limit of 128 MB')
  expect(grown).toBeLessThan(1.5 * MAX_EXPANDED_BYTES)
})
