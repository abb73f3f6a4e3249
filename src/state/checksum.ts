import { closeSync, existsSync, openSync, readFileSync, readSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { crc32c } from '@node-rs/crc32'

const FORMAT = 1
const CHUNK_BYTES = 2 ** 20

export const checksumFile = (file: string): string => `${file}-sum`

const textOf = (size: number, sum: number): string => JSON.stringify({ format: FORMAT, size, crc32c: sum })

/** What the checksum beside a file says of it. */
export function verify(file: string): 'sound' | 'changed' | 'no checksum' {
  if (!existsSync(checksumFile(file))) return 'no checksum'
  const expected = readFileSync(checksumFile(file), 'utf8')
  if (expected === '') return 'changed'
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES)
  const descriptor = openSync(file, 'r')
  try {
    let [size, sum] = [0, 0]
    for (let read; (read = readSync(descriptor, chunk)) > 0; size += read)
      sum = crc32c(chunk.subarray(0, read), sum)
    return textOf(size, sum) === expected ? 'sound' : 'changed'
  } finally {
    closeSync(descriptor)
  }
}

/** Call it before changing the file. */
export function voidChecksum(file: string): void {
  writeFileSync(checksumFile(file), '')
}

/** Flushes the file and writes its checksum, unless `unchanged` turns false first or there is no room. */
export async function writeChecksum(file: string, unchanged = (): boolean => true): Promise<void> {
  const handle = await open(file, 'r+').catch(() => undefined)
  if (!handle) return
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES)
    let [size, sum] = [0, 0]
    for (let read; unchanged() && (read = (await handle.read(chunk)).bytesRead) > 0; size += read)
      sum = crc32c(chunk.subarray(0, read), sum)
    // What was read is what the system's cache holds, so this much already outlives the process.
    if (!unchanged()) return
    writeFileSync(checksumFile(file), textOf(size, sum))
    await handle.datasync()
  } catch {
    // A file that lacks its checksum is only rebuilt.
  } finally {
    await handle.close().catch(() => {})
  }
}
