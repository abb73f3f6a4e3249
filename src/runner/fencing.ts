import type { Engine, Membership, Reach } from '../ports/engine.js'

export function transactionalIdOf({ group, instanceId }: Membership, thread: string): string {
  return `weir.${group}.${instanceId}.${thread}`
}

/**
 * Aborts the transactions that runners left open when they died or froze, which would hold their tasks' new
 * owners up until the broker's own timeout. `threads` are those that this member has in use. To fence a living
 * producer by mistake would cost only its work since the last commit.
 */
export function fenceAbandoned(
  engine: Engine,
  member: Membership,
  threads: readonly string[],
  reach: () => Promise<Reach>,
): Promise<void> {
  const prefix = `weir.${member.group}.`
  let members: ReturnType<Engine['describeGroup']> | undefined
  const isAbandoned = async (instanceId: string, thread: string): Promise<boolean> =>
    instanceId === member.instanceId
      ? !threads.includes(thread)
      : (await (members ??= engine.describeGroup(member.group))).every(
          (other) => other.instanceId !== instanceId,
        )

  return engine.eachOpenTransaction(async (id) => {
    const owner = id.startsWith(prefix) && /^([\da-f]{16})\.(\d+)$/.exec(id.slice(prefix.length))
    if (owner && (await isAbandoned(owner[1]!, owner[2]!)))
      await (await engine.openProducer(id, await reach())).close()
  })
}
