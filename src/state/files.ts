import { randomUUID } from 'node:crypto'
import { existsSync, readdirSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { checksumFile } from './checksum.js'

const ROOM_TO_OPEN = 64 * 1024

export const lockFile = (file: string): string => `${file}-lock`

export function stateFile(folder: string, partition: number): string {
  return join(folder, `${partition}.mdb`)
}

/** Holds a folder for each group, and in that one for each slot. */
export const stateRoot = (dataDir: string): string => join(dataDir, 'state')

/** The copies of one partition that a group's runners keep here, the last saved first. */
export function copiesOf(dataDir: string, group: string, partition: number): string[] {
  const folder = join(stateRoot(dataDir), group)
  const savedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0
  const files = existsSync(folder)
    ? readdirSync(folder).map((slot) => stateFile(join(folder, slot), partition))
    : []
  return files.filter((file) => existsSync(file)).sort((a, b) => savedAt(b) - savedAt(a))
}

/** The partitions of which a folder has a copy. */
export function savedPartitions(folder: string): number[] {
  try {
    return readdirSync(folder).flatMap((name) => (/^\d+\.mdb$/.test(name) ? parseInt(name) : []))
  } catch {
    return []
  }
}

/** Removes an lmdb file, and what is kept beside it. */
export function removeWithCompanions(file: string): void {
  for (const path of [file, lockFile(file), checksumFile(file)])
    rmSync(path, { force: true, recursive: true })
}

/** Throws what a write would, if the folder's disk has less than `bytes` free. */
export function requireRoom(folder: string, bytes: number): void {
  const { blocks, bavail, bfree, bsize } = statfsSync(folder)
  // Some file systems report no sizes at all.
  if (blocks === 0 || (process.getuid?.() === 0 ? bfree : bavail) * bsize >= bytes) return
  throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' })
}

/** lmdb crashes the process if it cannot make a file and its lock. Only a write meets every quota and limit. */
export function tryRoomToOpen(folder: string): void {
  const trial = join(folder, `.room-${randomUUID()}`)
  try {
    writeFileSync(trial, Buffer.alloc(ROOM_TO_OPEN))
  } finally {
    rmSync(trial, { force: true })
  }
}
