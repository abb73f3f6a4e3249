import { setTimeout as sleep } from 'node:timers/promises'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { ControlWriter } from '../history/control.js'
import { HALTS, HOLD, HOLD_MS } from '../history/orders.js'
import type { Membership } from '../ports/engine.js'
import type { JobHistory } from './job-history.js'

/** The same for every command, so that one takes the place of another that was killed. */
export const COMMAND_INSTANCE = 'weir-command'
const RENEW_MS = 3000
/** Longer than a frozen runner's session, and than a live one takes to finish its work. */
const PATIENCE_MS = 90_000

/**
 * Runs `work` while the command is the only member of the job's group. Runners leave when they see its hold, and
 * one that does not is dropped when its session ends. So none can commit meanwhile, or after with earlier work.
 */
export function takeOver<T>(
  job: JobHistory,
  work: (writer: ControlWriter, member: Membership) => Promise<T>,
): Promise<T> {
  const hold = async (writer: ControlWriter): Promise<T> => {
    const done = new AbortController()
    const renew = (until: number | null): Promise<void> => {
      writer.set(HALTS, HOLD, until === null ? null : { until })
      return writer.commit()
    }
    await renew(Date.now() + HOLD_MS)
    const renewing = (async () => {
      for (;;)
        await sleep(RENEW_MS, undefined, { signal: done.signal }).then(() => renew(Date.now() + HOLD_MS))
    })().catch(() => {})
    try {
      return await job.control.exclusively((orders) => asSoleMember(job, (member) => work(orders, member)))
    } finally {
      done.abort()
      // If this fails, the hold runs out by itself.
      await renewing.then(() => renew(null)).catch(() => {})
    }
  }
  return job.control.exclusively(hold, 'hold')
}

async function asSoleMember<T>(job: JobHistory, work: (member: Membership) => Promise<T>): Promise<T> {
  const { engine, group, shuffleTopic: topic, tasks } = job
  let leave = (): Promise<void> => Promise.resolve()
  const timers: NodeJS.Timeout[] = []
  try {
    const member = await new Promise<Membership>((resolve, reject) => {
      const stuck = `A member of the group ${group} has not left it for ${PATIENCE_MS / 1000} s. Stop it, and check its clock.`
      timers.push(setTimeout(() => reject(new WeirError(stuck)), PATIENCE_MS))
      timers.push(
        setTimeout(
          () => log.info(`Waiting for the runners of ${group} to stop, or their sessions to end.`),
          3000,
        ),
      )
      const membership = engine.joinGroup({
        group,
        instanceId: COMMAND_INSTANCE,
        topics: [topic],
        sessionTimeoutMs: HOLD_MS,
        userData: () => Buffer.from('{}'),
        assign: (candidates) =>
          new Map(
            candidates.map(({ memberId }) => [
              memberId,
              candidates.length > 1 ? [] : tasks.map((partition) => ({ topic, partition })),
            ]),
          ),
        assigned: (member, partitions) => partitions.length === tasks.length && resolve(member),
        revoked: () => Promise.resolve(),
        failed: reject,
      })
      leave = () => membership.leave()
    }).finally(() => timers.forEach(clearTimeout))
    return await work(member)
  } finally {
    await leave()
  }
}
