import { spawn } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { delimiter } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { kafkaClassPath, SMALL_JVM } from '../../services/kafka.js'
import { cached } from '../../services/maven.js'
import { run } from '../../services/processes.js'

const SOURCE = fileURLToPath(new URL('Witness.java', import.meta.url))
const PATIENCE_MS = 90_000

/** By `topic-partition`. */
export type Offsets = Record<string, number>
export type Stored = [
  topic: string,
  partition: number,
  offset: number,
  key: string,
  base64: string | null,
  epoch: string | null,
]

export interface OpenTransaction {
  partition: string
  offset: number
  id: string
  state: string
  startedAt: number
  /** Whether its coordinator knows that it holds this partition. If not, nothing will ever end it. */
  tracked: boolean
}

export type Witness = Awaited<ReturnType<typeof startWitness>>

/** Kafka's Java client, on the brokers' own ports. It ends with this process. */
export async function startWitness(brokers: string[]) {
  const jars = await kafkaClassPath()
  const classes = await cached('chaos', jars + (await readFile(SOURCE, 'utf8')), (folder) =>
    run('javac', ['--release', '17', '-proc:none', '-cp', jars, '-d', folder, SOURCE]),
  )
  const java = [...SMALL_JVM, '-Xmx2g', '-Dorg.slf4j.simpleLogger.defaultLogLevel=off']
  const child = spawn('java', [...java, '-cp', classes + delimiter + jars, 'Witness', brokers.join()], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const waiting = new Map<number, (reply: { result?: unknown; error?: string }) => void>()
  let calls = 0
  createInterface({ input: child.stdout }).on('line', (line) => {
    const reply = JSON.parse(line)
    waiting.get(reply.id)!(reply)
    waiting.delete(reply.id)
  })
  child.on('exit', () => waiting.forEach((settle) => settle({ error: 'Java has exited' })))

  const once = <T>(method: string, args: object) =>
    new Promise<T>((resolve, reject) => {
      waiting.set(++calls, ({ result, error }) =>
        error ? reject(new Error(`Kafka's client failed to ${method}: ${error}`)) : resolve(result as T),
      )
      child.stdin.write(`${JSON.stringify({ id: calls, method, ...args })}\n`)
    })

  /** Rides out a broker's absence. */
  async function ask<T>(method: string, args: object = {}): Promise<T> {
    for (const limit = Date.now() + PATIENCE_MS; ; await sleep(250)) {
      try {
        return await once<T>(method, args)
      } catch (error) {
        if (method === 'create' && /TopicExists/.test(String(error))) return undefined as T
        if (Date.now() > limit) throw error
      }
    }
  }

  return {
    create: (topics: string[], partitions: number) => ask('create', { topics, partitions }),
    topicsWith: async (text: string) => (await ask<string[]>('list')).filter((name) => name.includes(text)),
    delete: (topics: string[]) => once('delete', { topics }),
    configure: (topics: string[], settings: object) => ask('configure', { topics, settings }),
    write: (records: [topic: string, key: string, base64: string][], commit: boolean) =>
      once<{ outcome: 'acknowledged' | 'aborted' | 'unknown'; landed?: boolean; reason?: string }>('write', {
        records,
        commit,
      }),
    read: (topics: string[], { isolation = 'read_committed', latest = false } = {}) =>
      ask<Stored[]>('read', { topics, isolation, latest }),
    ends: (topics: string[]) => ask<Offsets>('ends', { topics }),
    committed: (group: string) => ask<Offsets>('committed', { group }),
    leader: (topic: string, partition: number) => ask<number>('leader', { topics: [topic], partition }),
    open: (topics: string[]) => ask<OpenTransaction[]>('open', { topics }),
    stop: () => void child.stdin.end(),
  }
}

/** The partitions in which `committed` has yet to reach `ends`. */
export function behind(committed: Offsets, ends: Offsets): string[] {
  return Object.keys(ends).filter((partition) => (committed[partition] ?? 0) < ends[partition]!)
}
