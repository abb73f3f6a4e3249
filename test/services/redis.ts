import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'ioredis'
import { freePorts } from './ports.js'
import { HOST, killWithThisProcess, temporaryFolder } from './processes.js'

export interface RedisServer {
  url: string
  port: number
  /** Runs one command, on a connection of its own. */
  call(command: string, ...args: (string | number)[]): Promise<unknown>
  signal(signal: 'SIGSTOP' | 'SIGCONT'): void
  /** Ends the server, until `restart`. It saves its data first, unless `save` is false. */
  halt(options?: { save?: boolean }): Promise<void>
  /** Starts it again on the same port, with the data that it last saved. */
  restart(): Promise<void>
  stop(): Promise<void>
}

export interface RedisCluster {
  url: string
  nodes: RedisServer[]
  stop(): Promise<void>
}

export interface RedisServerOptions {
  password?: string
  args?: string[]
}

/** Starts `redis-server` from the PATH, on a free port of the loopback address. */
export async function startRedis({ password, args = [] }: RedisServerOptions = {}): Promise<RedisServer> {
  const folder = await temporaryFolder('redis')
  const [port] = (await freePorts(1)) as [number]
  const settings = ['--bind', HOST, '--port', `${port}`, '--dir', folder.path, '--save', '', ...args]
  if (password) settings.push('--requirepass', password)
  let process = await launch(settings)
  const call: RedisServer['call'] = async (command, ...args) => {
    const client = new Redis({ host: HOST, port, retryStrategy: null, ...(password && { password }) })
    return client.call(command, ...args).finally(() => client.disconnect())
  }
  return {
    url: `redis://${password ? `:${encodeURIComponent(password)}@` : ''}${HOST}:${port}`,
    port,
    call,
    signal: (signal) => void process.child.kill(signal),
    async halt({ save = true } = {}) {
      if (save) await call('save')
      await process.kill()
    },
    restart: async () => void (process = await launch(settings)),
    stop: () => process.kill().then(folder.remove),
  }
}

/** Three primaries, each with a third of the slots. */
export async function startRedisCluster(options: RedisServerOptions = {}): Promise<RedisCluster> {
  const buses = await freePorts(3)
  const nodes = await Promise.all(
    buses.map((bus) => {
      const args = ['--cluster-enabled', 'yes', '--cluster-port', `${bus}`, ...(options.args ?? [])]
      return startRedis({ ...options, args })
    }),
  )
  const firstSlot = (i: number) => Math.round((i * 16384) / nodes.length)
  for (const [i, node] of nodes.entries()) {
    await node.call('cluster', 'addslotsrange', firstSlot(i), firstSlot(i + 1) - 1)
    await node.call('cluster', 'set-config-epoch', i + 1)
  }
  for (const [i, node] of nodes.entries()) {
    const next = (i + 1) % nodes.length
    await node.call('cluster', 'meet', HOST, nodes[next]!.port, buses[next]!)
  }
  for (const node of nodes) {
    while (!String(await node.call('cluster', 'info')).includes('cluster_state:ok')) await sleep(50)
  }
  return { url: nodes[0]!.url, nodes, stop: async () => void (await Promise.all(nodes.map((n) => n.stop()))) }
}

async function launch(settings: string[]) {
  const child = spawn('redis-server', settings, { stdio: ['ignore', 'pipe', 'inherit'] })
  await once(child, 'spawn').catch((cause: unknown) => {
    throw new Error('redis-server is not on the PATH. Install Redis 7 or later.', { cause })
  })
  const exited = once(child, 'exit').then(killWithThisProcess(child.pid!))
  await new Promise<void>((resolve, reject) => {
    let log = ''
    child.stdout.on('data', (text: Buffer) => /Ready to accept/.test((log += text.toString())) && resolve())
    void exited.then(() => reject(new Error(`redis-server did not start:\n${log}`)))
  })
  const kill = async () => {
    child.kill('SIGKILL')
    await exited
  }
  return { child, kill }
}
