import { spawn, type ChildProcess } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { appendFileSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { killWithThisProcess } from '../../services/processes.js'
import type { Call, Finding, Kind } from '../checker.js'
import type { Services } from './services.js'

export interface Command {
  child: ChildProcess
  /** Its exit code, or the signal that ended it. */
  ended: Promise<number | string>
}

/** One use of the services, with its own topics, folder and log. */
export class Stage {
  readonly prefix = `c${randomBytes(3).toString('hex')}-`
  readonly findings: Finding[] = []
  readonly calls: Call[] = []
  onCall = (call: Call): void => void this.calls.push(call)
  private readonly startedAt = Date.now()
  private readonly commands = new Set<Command>()

  /** `settings` go into weir.config.js. */
  constructor(
    readonly services: Services,
    private readonly project: string,
    readonly folder: string,
    private readonly settings: object,
  ) {
    mkdirSync(folder, { recursive: true })
    this.log('harness', `prefix ${this.prefix}, settings ${JSON.stringify(settings)}`)
  }

  log(who: string, text: string): void {
    const seconds = ((Date.now() - this.startedAt) / 1000).toFixed(2).padStart(7)
    appendFileSync(join(this.folder, 'log'), `${seconds} ${who.padEnd(8)} ${text}\n`)
  }

  find(kind: Kind, text: string): void {
    this.findings.push({ kind, text })
    this.log('FINDING', `${kind}: ${text}`)
  }

  async createTopics(partitionsOf: Record<string, number>): Promise<void> {
    for (const [name, count] of Object.entries(partitionsOf))
      await this.services.witness.create([this.prefix + name], count)
  }

  /** Starts `weir`. `heard` gets each line that it logs. */
  weir(
    name: string,
    args: string[],
    { node = [] as string[], env = {}, heard = (line: string): unknown => line },
  ) {
    const child = spawn(process.execPath, [...node, 'node_modules/weir-streams/bin/weir.js', ...args], {
      cwd: this.project,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      env: {
        ...process.env,
        ...this.services.env,
        WEIR_DATA: join(this.folder, name),
        WEIR_LOG: 'text',
        CHAOS_NAME: name,
        CHAOS_PREFIX: this.prefix,
        CHAOS_SETTINGS: JSON.stringify(this.settings),
        ...env,
      },
    })
    const lines = (fd: number) => createInterface({ input: child.stdio[fd] as Readable })
    lines(1).on('line', (line) => this.log(name, line))
    lines(2).on('line', (line) => (this.log(name, line), heard(line)))
    lines(3).on('line', (line) => this.onCall(JSON.parse(line)))
    child.on('exit', killWithThisProcess(child.pid!))
    const ended = once(child, 'close').then(([code, signal]) => {
      this.commands.delete(command)
      this.log(name, `ended: ${signal ?? code}`)
      return signal ?? code
    })
    const command: Command = { child, ended }
    this.commands.add(command)
    return command
  }

  /** Kills what still runs, and deletes the topics. */
  async clear(): Promise<void> {
    await Promise.all([...this.commands].map(({ child, ended }) => (child.kill('SIGKILL'), ended)))
    const { witness, redis } = this.services
    await witness
      .delete(await witness.topicsWith(this.prefix))
      .catch((error) => this.log('harness', `${error}`))
    await redis.call('flushall')
  }
}
