import { createHash, randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { open } from 'lmdb'
import { messageOf, WeirError } from '../base/errors.js'
import { isAlive } from '../base/processes.js'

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
  const root = join(dataDir, 'state')
  const host = hostname()
  const taken = (claim: Claim | undefined): boolean =>
    claim?.host === host && claim.pid !== process.pid && isAlive(claim.pid)
  try {
    const claims = open<Claim, string>({ path: join(root, 'slots.mdb'), noSubdir: true, encoding: 'json' })
    const slots = claims.transactionSync(() =>
      groups.map((group) => {
        let index = 0
        while (taken(claims.get(`${group}/${index}`))) index++
        const secret = claims.get(`${group}/${index}`)?.secret ?? randomUUID()
        claims.putSync(`${group}/${index}`, { secret, host, pid: process.pid })
        // With the host's name in it, machines that start from one image do not take each other's place.
        const instanceId = createHash('sha256').update(`${secret}@${host}`).digest('hex').slice(0, 16)
        return { folder: join(root, group, String(index)), instanceId }
      }),
    )
    await claims.close()
    return slots
  } catch (error) {
    throw new WeirError(
      `Cannot keep local state in ${root}: ${messageOf(error)}. Set WEIR_DATA to a folder that Weir can write to.`,
    )
  }
}
