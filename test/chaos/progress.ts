import { setTimeout as sleep } from 'node:timers/promises'
import type { Stage } from './rig/stage.js'
import { behind, type OpenTransaction } from './rig/witness.js'

/** Well over a session, a transaction's timeout and the longest pause between retries together. */
export const STUCK_AFTER_MS = 60_000
/** Weir's transactions time out after 10 s, and brokers look for those every 10 s by default. */
const OVERDUE_MS = 25_000

/** Waits until each job has committed what its inputs hold now. Reports one that stops on the way. */
export async function catchUp(stage: Stage, jobs: Record<string, string[]>): Promise<void> {
  if (stage.findings.length > 0) return
  const { prefix, services } = stage
  const follow = async ([job, inputs]: [string, string[]]) => {
    const group = prefix + job
    const ends = await services.witness.ends([
      ...inputs.map((name) => prefix + name),
      `weir.${group}.shuffle`,
    ])
    for (let least = Infinity, movedAt = 0; stage.findings.length === 0; await sleep(200)) {
      const committed = await services.witness.committed(group)
      const late = behind(committed, ends)
      const lag = late.reduce((sum, partition) => sum + ends[partition]! - (committed[partition] ?? 0), 0)
      if (lag === 0) return
      if (lag < least) [least, movedAt] = [lag, Date.now()]
      else if (Date.now() - movedAt > STUCK_AFTER_MS)
        return reportStuck(stage, `${job} stands still in ${late.join(', ')}`)
    }
  }
  await Promise.all(Object.entries(jobs).map(follow))
}

async function openTransactions({ services, prefix }: Stage): Promise<OpenTransaction[]> {
  return services.witness.open([...(await services.witness.topicsWith(prefix)), '__consumer_offsets'])
}

/** Those that are open now, and still are a while later. */
async function lasting(stage: Stage, ms: number): Promise<OpenTransaction[]> {
  let open = await openTransactions(stage)
  for (const limit = Date.now() + ms; open.length > 0 && Date.now() < limit;) {
    const first = new Set(open.map(({ partition, offset }) => `${partition}:${offset}`))
    await sleep(300)
    open = (await openTransactions(stage)).filter(({ partition, offset }) =>
      first.has(`${partition}:${offset}`),
    )
  }
  return open
}

/** No client can end a transaction that a partition holds and its coordinator has forgotten. */
function reportHanging(stage: Stage, open: OpenTransaction[]): boolean {
  const hanging = open.filter(({ tracked }) => !tracked)
  if (hanging.length > 0) stage.find('kafka', `A transaction hangs in the broker: ${JSON.stringify(hanging)}`)
  return hanging.length > 0
}

export async function reportStuck(stage: Stage, text: string): Promise<void> {
  const open = await lasting(stage, 5000)
  if (!reportHanging(stage, open)) stage.find('stuck', `${text}. Open transactions: ${JSON.stringify(open)}`)
}

/** Call it once the runners have stopped. A transaction from before `calmSince` may be a dead runner's, and time out. */
export async function checkNoneOpen(stage: Stage, calmSince: number): Promise<void> {
  let open = await lasting(stage, 2000)
  if (open.length > 0 && open.every(({ startedAt }) => startedAt < calmSince))
    open = await lasting(stage, OVERDUE_MS)
  if (open.length > 0 && !reportHanging(stage, open)) stage.find('open-transaction', JSON.stringify(open))
}
