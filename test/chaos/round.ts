import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { check, type Finding, type Input } from './checker.js'
import { FAULTS } from './faults/index.js'
import { Scene } from './faults/scene.js'
import { checkInput, countAborted, fillCache, readHistory } from './history.js'
import { catchUp, checkNoneOpen, reportStuck, STUCK_AFTER_MS } from './progress.js'
import { Random } from './random.js'
import { Feed } from './rig/feed.js'
import type { Services } from './rig/services.js'
import { Stage } from './rig/stage.js'
import { JOBS, PARTITIONS, Workload } from './workload.js'

const BATCH_EVERY_MS = 400
/** The jobs must catch up after each wave, or a later kill could hide that one was stuck. */
const WAVE = 17
const GAP_MS = 700
const MOST_TRIES = 20
const CACHED_FOR_EACH_FAULT = 2000

export interface RoundOptions {
  seed: number
  faults: number
  weights: Record<string, number>
  /** The session timeout in seconds, if the seed is not to choose it. */
  session?: number
}

export interface Outcome {
  findings: Finding[]
  injected: Record<string, number>
  inputs: number
  commits: number
  aborted: number
}

/** Runs the jobs under one seed's faults, and checks what they made. */
export async function runRound(services: Services, project: string, folder: string, options: RoundOptions) {
  const round = new Round(services, project, folder, options)
  await round.run().catch((error: Error) => round.stage.find('harness', error.stack!))
  await round.clear()
  return round.outcome
}

class Round {
  readonly stage: Stage
  readonly outcome: Outcome
  private readonly random: Random
  private readonly scene: Scene
  private readonly inputs: Input[] = []

  constructor(
    services: Services,
    project: string,
    folder: string,
    private readonly options: RoundOptions,
  ) {
    const random = (this.random = new Random(String(options.seed)))
    const [chosen, threads, memory] = [
      random.oneIn(10) ? 10 : 2,
      random.oneIn(4) ? 2 : 1,
      random.pick([1, 512]),
    ]
    const session = options.session ?? chosen
    this.stage = new Stage(services, project, folder, { sessionTimeout: `${session}s`, threads, memory })
    const standby = random.oneIn(4)
    this.stage.log('harness', `standby ${standby}`)
    this.scene = new Scene(this.stage, new Feed(this.stage), session * 1000, standby)
    this.outcome = { findings: this.stage.findings, injected: {}, inputs: 0, commits: 0, aborted: 0 }
  }

  private get failed(): boolean {
    return this.stage.findings.length > 0
  }

  async run(): Promise<void> {
    const { stage, outcome } = this
    const { feed, runners } = this.scene
    const workload = new Workload(this.random.fork('input'))
    const aborts = this.random.fork('aborts')
    const cached = (this.options.faults + WAVE) * CACHED_FOR_EACH_FAULT
    await Promise.all([stage.createTopics(PARTITIONS), feed.changeSchema(), fillCache(stage, cached)])
    // The registry mishandles clients that create one subject at the same moment.
    runners[0]!.start()
    await runners[0]!.untilJoined()
    for (const runner of runners.slice(1)) runner.start()
    const send = (batch: Input[]) => feed.send(batch).then(() => void this.inputs.push(...batch))
    feed.flow(BATCH_EVERY_MS, async () => {
      if (workload.made + 100 > cached) return
      const batch = workload.batch()
      // The same keys and versions, so a job that saw these would take them in place of the real ones.
      if (aborts.oneIn(6))
        await feed.send(
          batch.map((input) => ({ ...input, n: -input.n })),
          false,
        )
      await send(batch)
    })
    await Promise.all(runners.map((runner) => runner.untilJoined()))
    await catchUp(stage, JOBS)

    const before = stage.services.proxy.commits
    await this.injectFaults()
    outcome.commits = stage.services.proxy.commits - before
    const calmSince = Date.now()
    await feed.stop()
    await send(workload.rest())
    outcome.inputs = this.inputs.length
    stage.log('input', JSON.stringify(feed.ledger))
    await this.settle()
    if (!this.failed) {
      await Promise.all(runners.map((runner) => runner.stop()))
      await checkNoneOpen(stage, calmSince)
    }
    await this.judge()
  }

  async clear(): Promise<void> {
    const { feed, runners, guest } = this.scene
    await Promise.all([feed.stop(), ...[...runners, guest].map((runner) => runner.kill())])
    await this.stage.clear()
  }

  private async injectFaults(): Promise<void> {
    const { stage, options } = this
    for (let number = 0; number < options.faults && !this.failed;) {
      const wave: Promise<void>[] = []
      while (wave.length < WAVE && number < options.faults && !this.failed) {
        const random = this.random.fork(++number)
        await sleep(random.oneIn(4) ? 0 : random.between(0, GAP_MS))
        wave.push(this.inject(number, random).catch((error: Error) => stage.find('harness', error.stack!)))
      }
      await Promise.all(wave)
      stage.log('harness', 'all is mended')
      await catchUp(stage, JOBS)
      stage.log('harness', 'the wave is over')
    }
  }

  /** Another fault takes the place of one that finds no chance to act. */
  private async inject(number: number, choices: Random): Promise<void> {
    const { injected } = this.outcome
    for (let tries = 0; !this.failed; tries++) {
      if (tries === MOST_TRIES) return reportStuck(this.stage, 'Faults find nothing to act on')
      const name = choices.weighted(this.options.weights)
      this.stage.log('fault', `${number} ${name} begins`)
      const what = await FAULTS[name]!(this.scene, choices.fork(tries))
      this.stage.log('fault', `${number} ${name} ${what ? `is over: ${what}` : 'found no chance'}`)
      if (what) return void (injected[name] = (injected[name] ?? 0) + 1)
    }
  }

  /** Timers, calls and invalidations come after the offsets. Waits for as long as results are only missing. */
  private async settle(): Promise<void> {
    await catchUp(this.stage, JOBS)
    for (const limit = Date.now() + STUCK_AFTER_MS; !this.failed; await sleep(1000)) {
      const findings = check(await readHistory(this.stage, this.inputs, this.scene))
      // A call can be ahead of the marker that makes its transaction readable.
      const pending = findings.filter(({ kind }) => kind === 'lost' || kind === 'uncommitted-effect')
      if (pending.length === 0 || pending.length < findings.length) return
      if (Date.now() > limit) return reportStuck(this.stage, 'Results are still missing')
    }
  }

  private async judge(): Promise<void> {
    const { stage, inputs } = this
    const history = await readHistory(stage, inputs, this.scene)
    const findings = [...(await checkInput(stage, inputs)), ...check(history)]
    // A round that was cut short has not waited for its results.
    const cutShort = stage.findings.some(({ kind }) => kind !== 'stuck')
    for (const { kind, text } of findings) if (kind !== 'lost' || !cutShort) stage.find(kind, text)
    this.outcome.aborted = await countAborted(stage, history)
    if (this.failed) writeFileSync(join(stage.folder, 'history.json'), JSON.stringify(history))
  }
}
