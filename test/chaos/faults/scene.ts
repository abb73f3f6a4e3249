import type { History } from '../checker.js'
import type { Random } from '../random.js'
import type { Feed } from '../rig/feed.js'
import { Runner } from '../rig/runner.js'
import type { Stage } from '../rig/stage.js'
import { JOBS } from '../workload.js'

/** Does its harm and then mends it. Returns what it did, or nothing if it found no chance to. */
export type Fault = (scene: Scene, random: Random) => Promise<string | undefined>

/** What faults act on. */
export class Scene {
  readonly runners: Runner[]
  /** It runs only while it joins as a fault. */
  readonly guest: Runner
  clockRanAhead = false
  readonly rewinds: History['rewinds'] = []
  private readonly turns = new Map<unknown, Promise<unknown>>()
  private outages = 0
  private lastOutageAt = 0

  constructor(
    readonly stage: Stage,
    readonly feed: Feed,
    readonly sessionMs: number,
    standby: boolean,
  ) {
    const outageSince = (time: number) => this.outages > 0 || this.lastOutageAt > time
    const runner = (name: string) =>
      new Runner(stage, name, {
        jobs: Object.keys(JOBS),
        env: { CHAOS_STANDBY: standby },
        outageSince,
        ownClock: true,
      })
    this.runners = ['runner1', 'runner2', 'runner3'].map(runner)
    this.guest = runner('guest')
  }

  /** Faults on one thing take turns. All others overlap. */
  inTurn<T>(thing: unknown, work: () => Promise<T>): Promise<T> {
    const done = (this.turns.get(thing) ?? Promise.resolve()).then(work)
    this.turns.set(
      thing,
      done.catch(() => {}),
    )
    return done
  }

  /** For work that puts Kafka or the registry out of a starting runner's reach. */
  async asOutage<T>(work: () => Promise<T>): Promise<T> {
    this.outages++
    try {
      return await work()
    } finally {
      this.outages--
      this.lastOutageAt = Date.now()
    }
  }
}
