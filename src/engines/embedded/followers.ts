import type { Following, FollowListener, Position, Slice } from '../../ports/engine.js'
import type { Partitions } from './partitions.js'
import type { Store } from './store.js'

const POLL_MS = 20

interface Follower {
  readonly listener: FollowListener
  position: Position
  paused: boolean
  started: boolean
}

/** Delivers slices. While nothing is written, all followers together cost one look at one entry per poll. */
export class Followers {
  private readonly all = new Set<Follower>()
  private poll: NodeJS.Timeout | undefined
  private round: NodeJS.Immediate | undefined
  private lastCommitSeen: string | undefined

  constructor(
    private readonly store: Store,
    private readonly partitions: Partitions,
  ) {}

  add(position: Position, listener: FollowListener): Following {
    const follower = { listener, position, paused: false, started: false }
    this.all.add(follower)
    this.poll ??= setInterval(() => this.checkForCommits(), POLL_MS)
    this.wake()
    return {
      pause: () => void (follower.paused = true),
      resume: () => {
        if (follower.paused) this.wake()
        follower.paused = false
      },
      stop: () => this.remove(follower),
    }
  }

  wake(): void {
    this.round ??= setImmediate(() => {
      this.round = undefined
      for (const follower of this.all) if (!follower.paused) this.serve(follower)
    })
  }

  stop(): void {
    for (const follower of this.all) this.remove(follower)
  }

  private remove(follower: Follower): void {
    this.all.delete(follower)
    if (this.all.size > 0) return
    clearInterval(this.poll)
    this.poll = undefined
  }

  private checkForCommits(): void {
    const lastCommit = this.store.read(() => this.store.get<string>('last-commit'))
    if (lastCommit !== this.lastCommitSeen) this.wake()
    this.lastCommitSeen = lastCommit
  }

  private serve(follower: Follower): void {
    const { position, listener } = follower
    let slice: Slice
    try {
      slice = this.store.read(() => this.partitions.slice(position))
    } catch (error) {
      this.remove(follower)
      return listener.error(error as Error)
    }
    if (follower.started && slice.nextOffset === position.offset) return
    follower.started = true
    follower.position = { ...position, offset: slice.nextOffset }
    if (slice.nextOffset < slice.readableEnd) this.wake()
    listener.slice(slice)
  }
}
