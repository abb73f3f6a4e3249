import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import type { Command, Stage } from './stage.js'

const CLOCK = fileURLToPath(new URL('clock.cjs', import.meta.url))
const LIMIT_MS = 60_000

interface RunnerOptions {
  jobs: string[]
  env?: object
  /** Whether Kafka or the registry has been out of reach since then. A runner is right not to start without them. */
  outageSince?(time: number): boolean
  /** Gives it a clock of its own. */
  ownClock?: boolean
}

/** A `weir run` with its data folder, from one process to the next. An end that nobody asked for is a finding. */
export class Runner {
  readonly data: string
  /** Whether this process has been given its share of a job. */
  joined = false
  private command: Command | undefined

  constructor(
    private readonly stage: Stage,
    readonly name: string,
    private readonly options: RunnerOptions,
  ) {
    this.data = join(stage.folder, name)
    this.setClock(0)
  }

  get pid(): number | undefined {
    return this.command?.child.pid
  }

  start(): void {
    const { stage, name, options } = this
    const startedAt = Date.now()
    let timedOut = false
    const excused = () => !this.joined && (timedOut || options.outageSince?.(startedAt))
    this.joined = false
    const command = stage.weir(name, ['run', ...options.jobs.map((job) => stage.prefix + job)], {
      node: options.ownClock ? ['--require', CLOCK] : [],
      env: { ...options.env, CHAOS_CLOCK: `${this.data}.clock` },
      heard: (line) => {
        this.joined ||= /running \d+ of/.test(line)
        timedOut ||= /^weir: error: .*(did not answer within|No answer came)/.test(line)
        if (line.startsWith('weir: error:') && !excused()) stage.find('stopped', `${name}: ${line}`)
      },
    })
    this.command = command
    void command.ended.then(async (how) => {
      if (this.command !== command) return
      if (how !== 1 || !excused()) return stage.find('stopped', `${name} ended by itself: ${how}`)
      await sleep(500)
      if (this.command === command) this.start()
    })
  }

  /** Waits for its share of a job. That it gets none is left for the check of progress to report. */
  async untilJoined(): Promise<void> {
    const limit = Date.now() + LIMIT_MS
    while (!this.joined && this.stage.findings.length === 0 && Date.now() < limit) await sleep(100)
  }

  signal(signal: NodeJS.Signals): void {
    this.command?.child.kill(signal)
  }

  async kill(): Promise<void> {
    await this.end('SIGKILL')
  }

  async stop(): Promise<void> {
    const { joined, command } = this
    const limit = setTimeout(() => command?.child.kill('SIGKILL'), LIMIT_MS)
    const how = await this.end('SIGTERM').finally(() => clearTimeout(limit))
    if (how === 'SIGKILL') this.stage.find('stuck', `${this.name} ignored SIGTERM for a minute`)
    else if (joined && how) this.stage.find('stopped', `${this.name} ended with ${how} after SIGTERM`)
  }

  setClock(offsetMs: number): void {
    writeFileSync(`${this.data}.next`, String(offsetMs))
    renameSync(`${this.data}.next`, `${this.data}.clock`)
  }

  private async end(signal: NodeJS.Signals) {
    const { command } = this
    this.command = undefined
    command?.child.kill(signal)
    return command?.ended
  }
}
