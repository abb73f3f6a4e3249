import { Outage } from '../../base/errors.js'
import type { GroupMember, GroupOptions, Membership, TopicPartition } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { check, CODE } from './error-codes.js'
import type { Request } from './network/kafkajs.js'
import type { Pool } from './network/pool.js'
import { OutageLog } from './outage-log.js'
import { candidatesOf, heartbeat, joinGroup, leaveGroup, shareOf, syncGroup } from './requests/group.js'

const HEARTBEAT_MS = 1000
const JOIN_AGAIN: readonly number[] = [CODE.rebalancing, CODE.illegalGeneration, CODE.unknownMember]
const REPLACED = 82
/** A member takes its place back this often in a minute. Only a living rival takes it once more. */
const RECLAIMS = { most: 2, withinMs: 60_000 }

/** A static member of a consumer group, on the classic protocol. */
export class KafkaGroupMember implements GroupMember {
  /** A join is parked for as long as the rebalance takes, so heartbeats and leaving go another way. */
  private readonly joins: Pool
  private readonly beats: Pool
  private readonly outages: OutageLog
  private member: Membership
  private rejoinWanted = false
  private reclaimedAt: number[] = []
  private endGeneration: ((lost: boolean) => void) | undefined
  private leaving: Promise<void> | undefined

  constructor(
    private readonly cluster: Cluster,
    private readonly options: GroupOptions,
  ) {
    const { group, instanceId } = options
    this.joins = cluster.pool.branch()
    this.beats = cluster.pool.branch()
    this.outages = new OutageLog(`Membership of group "${group}"`)
    this.member = { group, instanceId, memberId: '', generation: -1 }
    this.run().catch((error: Error) => this.fail(error))
  }

  rejoin(): void {
    this.rejoinWanted = true
    this.endGeneration?.(false)
  }

  leave(): Promise<void> {
    return this.depart(true)
  }

  private async run(): Promise<void> {
    while (!this.joins.closed) {
      const partitions = await this.joins.retry(() => this.join(), Infinity)
      if (partitions && !this.joins.closed) await this.serve(partitions)
    }
  }

  /** Resolves with nothing if the member has to join again. */
  private async join(): Promise<TopicPartition[] | undefined> {
    const joined = await this.ask(this.joins, () => {
      this.rejoinWanted = false
      return joinGroup(this.member, this.options)
    })
    if (joined.errorCode !== 0) return undefined
    const { memberId, generationId: generation } = joined
    this.member = { ...this.member, memberId, generation }
    const candidates = joined.leaderId === memberId ? candidatesOf(joined) : []
    const plan = candidates.length > 0 ? this.options.assign(candidates) : undefined
    const shares = candidates.map(({ memberId }) => [memberId, plan?.get(memberId) ?? []] as const)
    const synced = await this.ask(this.joins, () => syncGroup(this.member, shares))
    // A member that replaces another inherits its share, even as leader: the broker skips the rebalance. That
    // share knows nothing of new topics, partitions or user data, so it is refused, and the next join rebalances.
    return synced.errorCode === 0 ? shareOf(this.member, synced.memberAssignment) : undefined
  }

  private async serve(partitions: readonly TopicPartition[]): Promise<void> {
    const over = new Promise<boolean>((resolve) => (this.endGeneration = resolve))
    const { member, endGeneration: end } = this
    this.keepAlive(member, end!).catch((error: Error) => {
      // A late heartbeat under an earlier member id is refused as if this member had been replaced.
      if (this.endGeneration === end) this.fail(error)
    })
    this.options.assigned(member, partitions)
    if (this.rejoinWanted) this.rejoin()
    const lost = await over
    if (!this.joins.closed) await this.options.revoked(lost)
    this.endGeneration = undefined
  }

  private async keepAlive(member: Membership, end: (lost: boolean) => void): Promise<void> {
    const { sessionTimeoutMs } = this.options
    const interval = Math.min(HEARTBEAT_MS, sessionTimeoutMs / 3)
    // With no word for a whole session, the group has probably gone on without this member.
    const session = setTimeout(end, sessionTimeoutMs, true)
    try {
      await this.beats.pause(interval)
      while (this.endGeneration === end) {
        const reply = await this.ask(this.beats, () => heartbeat(member), member).catch((error: unknown) => {
          if (!(error instanceof Outage)) throw error
        })
        if (reply) session.refresh()
        if (reply?.errorCode) end(reply.errorCode !== CODE.rebalancing)
        await this.beats.pause(reply ? interval : interval / 5)
      }
    } finally {
      clearTimeout(session)
    }
  }

  /** The reply's code is 0, or says that the member has to join again. */
  private async ask<Reply extends { errorCode: number }>(
    pool: Pool,
    request: () => Request<Reply>,
    sender = this.member,
  ): Promise<Reply> {
    const { group } = sender
    try {
      const reply = await this.cluster.withCoordinator('group', group, async (coordinator) => {
        const reply = await pool.send(coordinator, request())
        if (reply.errorCode === REPLACED && this.mayReclaim(sender))
          return { ...reply, errorCode: CODE.unknownMember }
        if (!JOIN_AGAIN.includes(reply.errorCode)) check(reply.errorCode, `take part in group "${group}"`)
        return reply
      })
      this.outages.worked(this)
      if (reply.errorCode === CODE.unknownMember && sender === this.member)
        this.member = { ...sender, memberId: '' }
      return reply
    } catch (error) {
      if (error instanceof Outage && !this.joins.closed) this.outages.failed(this, error)
      throw error
    }
  }

  /** A join that the network held up, this process's or its predecessor's, replaces a member as a rival would. */
  private mayReclaim(sender: Membership): boolean {
    if (sender !== this.member) return true
    const now = performance.now()
    this.reclaimedAt = [...this.reclaimedAt.filter((time) => now - time < RECLAIMS.withinMs), now]
    return this.reclaimedAt.length <= RECLAIMS.most
  }

  private fail(error: Error): void {
    if (this.joins.closed) return
    // By instance id alone, leaving would remove the member that replaced this one.
    void this.depart(this.member.memberId !== '')
    this.options.failed(error)
  }

  private depart(tellCoordinator: boolean): Promise<void> {
    this.joins.close()
    this.endGeneration?.(true)
    this.endGeneration = undefined
    return (this.leaving ??= this.beats.closeAfter(async () => {
      if (tellCoordinator) await this.ask(this.beats, () => leaveGroup(this.member))
    }))
  }
}
