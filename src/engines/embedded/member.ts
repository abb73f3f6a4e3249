import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { WeirError } from '../../base/errors.js'
import { log } from '../../base/log.js'
import { isAlive } from '../../base/processes.js'
import type { GroupMember, GroupOptions, MemberInfo, Membership, TopicPartition } from '../../ports/engine.js'
import type { Store } from './store.js'

const CHECK_MS = 100

/** A group has one seat, and whoever holds it runs the whole job. */
interface Seat extends Membership {
  readonly host: string
  readonly pid: number
  /** The end of the session. Zero once the member has left. */
  readonly until: number
  /** Absent until the member has been given its share. */
  readonly partitions?: readonly TopicPartition[]
}

function seatOf(store: Store, group: string): Seat | undefined {
  return store.get(['seat', group])
}

export function isCurrent(store: Store, { group, generation, memberId }: Membership): boolean {
  const seat = seatOf(store, group)
  return seat?.generation === generation && seat.memberId === memberId && seat.until > 0
}

export function membersOf(store: Store, group: string): MemberInfo[] {
  const seat = seatOf(store, group)
  if (!seat || isAbandoned(seat)) return []
  const { memberId, instanceId, host, partitions = [] } = seat
  return [{ memberId, instanceId, host, partitions }]
}

function isAbandoned(seat: Seat): boolean {
  return seat.until < Date.now() || (seat.host === hostname() && !isAlive(seat.pid))
}

export class EmbeddedMember implements GroupMember {
  private readonly memberId = randomUUID()
  private readonly timer = setInterval(() => void this.check(), CHECK_MS)
  private state: 'joining' | 'assigned' | 'revoking' | 'ended' = 'joining'
  private membership: Membership | undefined
  private saidWaiting = false
  private checking = false

  constructor(
    private readonly store: Store,
    private readonly options: GroupOptions,
  ) {
    setImmediate(() => void this.check())
  }

  rejoin(): void {
    this.revoke(false)
  }

  async leave(): Promise<void> {
    if (this.state === 'ended') return
    this.state = 'ended'
    clearInterval(this.timer)
    // If this fails, the session runs out by itself.
    await this.amendSeat({ until: 0 }).catch(() => {})
  }

  private async check(): Promise<void> {
    if (this.state === 'ended' || this.checking) return
    this.checking = true
    try {
      const { group, sessionTimeoutMs } = this.options
      const seat = this.store.read(() => seatOf(this.store, group))
      if (this.state === 'joining') await this.join()
      else if (seat?.memberId !== this.memberId) this.revoke(true)
      else if (seat.until - Date.now() < sessionTimeoutMs * 0.7)
        await this.amendSeat({ until: Date.now() + sessionTimeoutMs })
    } catch (error) {
      this.fail(error)
    } finally {
      this.checking = false
    }
  }

  private async join(): Promise<void> {
    const { store, options, memberId } = this
    const { group, instanceId, topics } = options
    const membership = await store.write(() => {
      const seat = seatOf(store, group)
      if (!this.mayTake(seat)) return undefined
      const next = { group, generation: (seat?.generation ?? 0) + 1, memberId, instanceId }
      const until = Date.now() + options.sessionTimeoutMs
      store.put(['seat', group], { ...next, host: hostname(), pid: process.pid, until } satisfies Seat)
      return next
    })
    if (!membership || this.state === 'ended') return
    this.membership = membership
    this.saidWaiting = false
    const shares = options.assign([{ memberId, topics, userData: options.userData() }])
    const partitions = shares.get(memberId) ?? []
    this.state = 'assigned'
    options.assigned(membership, partitions)
    await this.amendSeat({ partitions })
  }

  private mayTake(seat: Seat | undefined): boolean {
    if (!seat || seat.memberId === this.memberId) return true
    if (seat.instanceId === this.options.instanceId) {
      if (!this.membership) return true
      throw new WeirError(
        `Process ${seat.pid} joined ${seat.group} with this one's instance id, ${seat.instanceId}, and replaced it.`,
      )
    }
    if (isAbandoned(seat)) return true
    if (!this.saidWaiting) {
      log.info(
        `Process ${seat.pid} is running ${seat.group}. On the embedded engine one process runs a job, ` +
          'so this one waits to take over.',
      )
    }
    this.saidWaiting = true
    return false
  }

  private amendSeat(changes: Partial<Seat>): Promise<void> {
    const { store } = this
    return store.write(() => {
      const seat = seatOf(store, this.options.group)
      if (seat?.memberId === this.memberId) store.put(['seat', seat.group], { ...seat, ...changes })
    })
  }

  private revoke(lost: boolean): void {
    if (this.state !== 'assigned') return
    this.state = 'revoking'
    Promise.resolve()
      .then(async () => {
        if (this.state === 'revoking') await this.options.revoked(lost)
        if (this.state === 'revoking') this.state = 'joining'
        setImmediate(() => void this.check())
      })
      .catch((error) => this.fail(error))
  }

  private fail(error: unknown): void {
    if (this.state === 'ended') return
    void this.leave()
    this.options.failed(error as Error)
  }
}
