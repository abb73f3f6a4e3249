import type { Cluster } from './cluster.js'
import { check } from './error-codes.js'
import { listTransactions, type TransactionFilter } from './requests/markers.js'

/** Each broker knows only of the transactions that it coordinates, so one that does not answer delays no other. */
export async function eachTransaction(
  cluster: Cluster,
  filter: TransactionFilter,
  visit: (transactionalId: string) => Promise<unknown>,
): Promise<void> {
  const pool = cluster.pool.branch()
  try {
    const { brokers } = await pool.retry(() => cluster.describe([]))
    const asked = await Promise.allSettled(
      [...brokers.values()].map(async (broker) => {
        const ids = await pool.retry(async () => {
          const { code, ids } = await pool.send(broker, listTransactions(filter))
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
