import { createHash, randomUUID } from 'node:crypto'
import { appendFileSync, existsSync, mkdirSync } from 'node:fs'
import { constants, hostname } from 'node:os'
import { dirname, join } from 'node:path'
import { open } from 'lmdb'
import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { isAlive } from '../base/processes.js'
import { verify, writeChecksum } from '../state/checksum.js'
import { lockFile, removeWithCompanions, stateRoot, tryRoomToOpen } from '../state/files.js'
import { survivesReading } from '../state/probe.js'

/** The slot of a runner that could not write its claim. It is safe to share, only slower. */
const SPARE = 'spare'

/** A folder of local state that one process has to itself, and the identity that goes with it. */
export interface Slot {
  readonly folder: string
  /** The same after a restart, so that the group and its transactions need not time out first. */
  readonly instanceId: string
}

interface Claim {
  readonly secret: string
  readonly host: string
  readonly pid: number
}

/** Takes, for each group, the first slot that no living process has. Runners can so share a data folder. */
export async function claimSlots(dataDir: string, groups: readonly string[]): Promise<Slot[]> {
  const root = stateRoot(dataDir)
  const file = join(root, 'slots.mdb')
  try {
    mkdirSync(root, { recursive: true })
    tryRoomToOpen(root)
    return await claimIn(file, groups).catch((error: unknown) => {
      if (lacksRoom(error)) throw error
      log.warn(`cannot use ${file} (${messageOf(error)}): this runner joins its groups as a new member`)
      removeWithCompanions(file)
      return claimIn(file, groups)
    })
  } catch (error) {
    const problem = `Cannot keep local state in ${root}: ${messageOf(error)}.`
    if (!lacksRoom(error)) throw new WeirError(`${problem} Set WEIR_DATA to a folder that Weir can write to.`)
    log.warn(`${problem} This runner joins its groups as a new member. Make room there.`)
    return groups.map((group) => ({ folder: join(root, group, SPARE), instanceId: idOf(randomUUID()) }))
  }
}

async function claimIn(file: string, groups: readonly string[]): Promise<Slot[]> {
  // The checksum is also out of date while another runner makes its claim, so it only spares the slow check.
  if (existsSync(file) && verify(file) !== 'sound' && !survivesReading(file)) throw new Error('it is damaged')
  // lmdb crashes the process if it cannot open either file, so that is tried first.
  for (const path of [file, lockFile(file)]) appendFileSync(path, '')
  const host = hostname()
  const taken = (claim: Claim | undefined): boolean =>
    claim?.host === host && claim.pid !== process.pid && isAlive(claim.pid)
  const claims = open<Claim, string>({ path: file, noSubdir: true, encoding: 'json' })
  try {
    return claims.transactionSync(() =>
      groups.map((group) => {
        let index = 0
        while (taken(claims.get(`${group}/${index}`))) index++
        const secret = claims.get(`${group}/${index}`)?.secret ?? randomUUID()
        claims.putSync(`${group}/${index}`, { secret, host, pid: process.pid })
        return { folder: join(dirname(file), group, String(index)), instanceId: idOf(secret) }
      }),
    )
  } finally {
    await claims.close()
    await writeChecksum(file)
  }
}

/** With the host's name in it, machines that start from one image do not take each other's place. */
function idOf(secret: string): string {
  return createHash('sha256').update(`${secret}@${hostname()}`).digest('hex').slice(0, 16)
}

/** Node names the system's errors, and lmdb numbers them. */
function lacksRoom(error: unknown): boolean {
  const { code } = error as { code?: unknown }
  return (['ENOSPC', 'EDQUOT', 'EFBIG'] as const).some(
    (name) => code === name || code === constants.errno[name],
  )
}
