import { mkdtempSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { open } from 'lmdb'
import { ByteReader } from '../records/byte-reader.js'
import { verify } from './checksum.js'
import { CHECKPOINT_KEY, STAMP_BYTES, type Checkpoint } from './disk.js'
import { STATE_FILE_OPTIONS } from './guarded-file.js'
import { tablePrefix } from './state.js'

/** What a saved copy of a table's partition holds for one key. */
export interface SavedRow {
  /** The copy has everything before this offset of the table with this identity. */
  readonly identity: string
  readonly offset: number
  readonly row: { readonly timestamp: number; readonly value: Buffer } | undefined
}

/** Looks into a state file that a runner may have open. Gives undefined on any doubt. */
export async function peekRow(file: string, table: string, key: string): Promise<SavedRow | undefined> {
  let folder: string | undefined
  try {
    const { mtimeMs } = statSync(file)
    if (verify(file) !== 'sound') return undefined
    // lmdb puts its lock beside the path that it is given, and the runner's folder is not to be touched.
    folder = mkdtempSync(join(tmpdir(), 'weir-'))
    symlinkSync(file, join(folder, 'copy'))
    const db = open<Buffer, Buffer>({ path: join(folder, 'copy'), ...STATE_FILE_OPTIONS, readOnly: true })
    const checkpoint = db.getBinary(CHECKPOINT_KEY)
    const saved = db.getBinary(Buffer.concat([tablePrefix(table), Buffer.from(key)]))
    await db.close()
    const changelog = (JSON.parse(String(checkpoint)) as Checkpoint).changelogs[table]
    if (!changelog || statSync(file).mtimeMs !== mtimeMs) return undefined
    return { ...changelog, row: saved && rowIn(saved) }
  } catch {
    return undefined
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true })
  }
}

function rowIn(saved: Buffer): SavedRow['row'] {
  const reader = new ByteReader().open(saved, STAMP_BYTES, saved.length)
  reader.varint() // its label
  return { timestamp: saved.readDoubleLE(0), value: saved.subarray(reader.position) }
}
