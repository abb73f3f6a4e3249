import { setTimeout as sleep } from 'node:timers/promises'
import type { Stage } from './rig/stage.js'
import { behind, type OpenTransaction } from './rig/witness.js'

/** Well over a session, a transaction's timeout and the longest pause between retries together. */
export const STUCK_AFTER_MS = 60_000
/** Weir's transactions time out after 10 s, and brokers look for those every 10 s by default. */
const OVERDUE_MS = 25_000

/** Waits until each job has committed what its inputs hold now. Reports one that does not get there. */
export async function catchUp(
  stage: Stage,
  jobs: Record<string, string[]>,
  limitMs = STUCK_AFTER_MS,
): Promise<void> {
  if (stage.findings.length > 0) return
  const { prefix, services } = stage
  const limit = Date.now() + limitMs
  const follow = async ([job, inputs]: [string, string[]]) => {
    const group = prefix + job
    const ends = await services.witness.ends([
      ...inputs.map((name) => prefix + name),
      `weir.${group}.shuffle`,
    ])
    for (let left = Object.keys(ends); stage.findings.length === 0; await sleep(200)) {
      const late = behind(await services.witness.committed(group), ends)
      left = left.filter((partition) => late.includes(partition))
      if (left.length === 0) return
      if (Date.now() > limit) return reportStuck(stage, `${job} has not caught up in ${left.join(', ')}`)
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
