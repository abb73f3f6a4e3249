import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { extendChain, sameTable, type Input, type Tally } from '../checker.js'
import { readTable } from '../history.js'
import { catchUp, checkNoneOpen } from '../progress.js'
import { Random } from '../random.js'
import { makeProject } from '../rig/build.js'
import { Feed } from '../rig/feed.js'
import { Runner } from '../rig/runner.js'
import { startServices } from '../rig/services.js'
import { Stage } from '../rig/stage.js'
import { behind } from '../rig/witness.js'
import { Workload } from '../workload.js'

const INPUTS = { narrow: 6, wide: 12 }
const BATCH_EVERY_MS = 100
const LARGEST_BATCH = 20_000

/** The job `steady` under Weir's and Kafka's default timing, with a model of what it must make. */
export class Bench {
  readonly feed: Feed
  readonly workload = new Workload(new Random('figures'))
  private readonly runners: Runner[] = []
  private readonly chains = new Map<string, Tally>()
  /** Events that are ahead of their key's chain, by key and version. */
  private readonly early = new Map<string, Input>()
  /** Every tenth event has an effect. */
  private readonly uncalled = new Set<number>()

  constructor(readonly stage: Stage) {
    this.feed = new Feed(stage)
    stage.onCall = ({ n }) => void this.uncalled.delete(n)
  }

  /** It reaches the brokers directly, unless it is `proxied`. */
  async startRunner({ proxied = false } = {}): Promise<Runner> {
    const env = proxied ? {} : { WEIR_BROKERS: this.stage.services.kafka.brokers.join() }
    const runner = new Runner(this.stage, `runner${this.runners.length + 1}`, { jobs: ['steady'], env })
    this.runners.push(runner)
    runner.start()
    await runner.untilJoined()
    return runner
  }

  /** Sends the next `count` events, going round this many keys. */
  async send(count: number, keys: number): Promise<void> {
    for (let left = count; left > 0; left -= LARGEST_BATCH) {
      const { made } = this.workload
      const chosen = Array.from(
        { length: Math.min(left, LARGEST_BATCH) },
        (_, at) => `key${(made + at) % keys}`,
      )
      await this.commit(this.workload.events(chosen))
    }
  }

  /** Sends at this rate, and makes up for any delay. */
  flow(perSecond: number, keys: number): void {
    const [since, before] = [performance.now(), this.workload.made]
    const owed = () =>
      Math.floor(((performance.now() - since) * perSecond) / 1000) - (this.workload.made - before)
    this.feed.flow(BATCH_EVERY_MS, () => this.send(owed(), keys))
  }

  sendRest(): Promise<void> {
    return this.commit(this.workload.rest())
  }

  async caughtUp(): Promise<void> {
    await Promise.all(this.runners.filter(({ pid }) => pid).map((runner) => runner.untilJoined()))
    await catchUp(this.stage, { steady: Object.keys(INPUTS) })
  }

  /**
   * Seconds from `since` until the first, and the last, of the job's partitions has committed input that it had
   * not when this was called. Input must be flowing.
   */
  async timeCommits(since: number): Promise<{ first: number; all: number }> {
    const { prefix, services } = this.stage
    const ends = await services.witness.ends(Object.keys(INPUTS).map((name) => prefix + name))
    const targets = Object.fromEntries(Object.entries(ends).map(([partition, end]) => [partition, end + 1]))
    const before = await services.witness.committed(`${prefix}steady`)
    const seconds = () => (performance.now() - since) / 1000
    for (let first; seconds() < 120; await sleep(25)) {
      const committed = await services.witness.committed(`${prefix}steady`)
      if (behind(before, committed).length > 0) first ??= seconds()
      if (behind(committed, targets).length === 0) return { first: first!, all: seconds() }
    }
    throw new Error('The job did not commit in every partition within two minutes.')
  }

  async verify(): Promise<void> {
    const { stage } = this
    const calmSince = Date.now()
    await this.feed.stop()
    await this.sendRest()
    await this.caughtUp()
    await this.caughtUp()
    for (let waits = 0; this.uncalled.size > 0 && waits < 600; waits++) await sleep(100)
    await Promise.all(this.runners.map((runner) => runner.stop()))
    if (this.uncalled.size > 0) stage.find('lost', `${this.uncalled.size} effects`)
    await checkNoneOpen(stage, calmSince)
    for (const { kind, text } of sameTable('chains', this.chains, await readTable(stage, 'chains')))
      stage.find(kind, text)
    if (stage.findings.length === 0)
      console.log(`checked: ${this.chains.size} rows of ${this.workload.made} events, and every effect`)
  }

  async clear(): Promise<void> {
    await Promise.all([this.feed.stop(), ...this.runners.map((runner) => runner.kill())])
  }

  private commit(events: Input[]): Promise<void> {
    for (const event of events) {
      if (event.n % 10 === 0) this.uncalled.add(event.n)
      this.early.set(`${event.key}@${event.version}`, event)
      for (
        let next;
        (next = this.early.get(`${event.key}@${(this.chains.get(event.key)?.count ?? 0) + 1}`));
      ) {
        this.early.delete(`${next.key}@${next.version}`)
        extendChain(this.chains, next)
      }
    }
    return this.feed.send(events)
  }
}

/** Returns whether `measure` met its goal and the job's output was right. */
export async function onBench(folder: string, measure: (bench: Bench) => Promise<boolean>): Promise<boolean> {
  const project = await makeProject(join(folder, 'project'))
  const services = await startServices('speed')
  const bench = new Bench(new Stage(services, project, join(folder, 'run'), {}))
  const { stage } = bench
  try {
    await Promise.all([stage.createTopics(INPUTS), bench.feed.changeSchema()])
    const met = await measure(bench)
    await bench.verify()
    for (const { kind, text } of stage.findings) console.log(`${kind}: ${text}`)
    if (met && stage.findings.length === 0) return true
    console.log(`logs: ${stage.folder}`)
    return false
  } finally {
    await bench.clear()
    await services.stop()
  }
}

export const verdict = (met: boolean) => (met ? 'met' : 'MISSED')
