import type { Cluster } from './cluster.js'
import { check } from './error-codes.js'
import type { OwnRequest } from './network/wire.js'

/** Each broker knows only of the transactions that it coordinates, so one that does not answer delays no other. */
export async function eachOpenTransaction(
  cluster: Cluster,
  visit: (transactionalId: string) => Promise<void>,
): Promise<void> {
  const pool = cluster.pool.branch()
  try {
    const { brokers } = await pool.retry(() => cluster.describe([]))
    const asked = await Promise.allSettled(
      [...brokers.values()].map(async (broker) => {
        const ids = await pool.retry(async () => {
          const { code, ids } = await pool.send(broker, LIST_ONGOING)
          check(code, 'list the open transactions')
          return ids
        })
        await Promise.all(ids.map(visit))
      }),
    )
    for (const outcome of asked) if (outcome.status === 'rejected') throw outcome.reason
  } finally {
    pool.close()
  }
}

const LIST_ONGOING: OwnRequest<{ code: number; ids: string[] }> = {
  name: 'ListTransactions',
  key: 66,
  version: 0,
  // One state, and any producer.
  write: (out) => void out.length(1).string('Ongoing').length(0),
  read(reply) {
    const code = reply.throttle().int16()
    reply.bytes() // The states that it does not know: an empty list.
    const ids = reply.structs(() => {
      const id = reply.string()
      reply.skip(8) // producer id
      reply.string() // state
      return id
    })
    return { code, ids }
  },
}
