// Times each bridge through `weir run`: npm run build && npx jiti bench/bridges/main.ts [events]
import assert from 'node:assert/strict'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { PubSub } from '@google-cloud/pubsub'
import { Redis } from 'ioredis'
import type { Figures } from '../../src/runtime/tally.js'
import { useServices } from '../../test/services/index.js'
import { temporaryFolder } from '../../test/services/processes.js'
import { startPubSub } from '../../test/services/pubsub.js'
import { startRedis } from '../../test/services/redis.js'
import { Cluster } from '../cluster.js'
import { launch, sampleUsage } from '../measure.js'

const EVENTS = Number(process.argv[2] ?? 100_000)
/** The fake delivers about one message every 10 ms, to any client, so this figure is the fake's. */
const PULLED = 500
const KEYS = 10_000
const prefix = `bench-bridges-${Date.now().toString(36)}-`
const project = fileURLToPath(new URL('.', import.meta.url))
const command = fileURLToPath(new URL('../../bin/weir.js', import.meta.url))

const [services, server, fake, data] = await Promise.all([
  useServices(),
  startRedis(),
  startPubSub(),
  temporaryFolder('bridges'),
])
Object.assign(process.env, fake.env)
const env = {
  ...services.env,
  ...fake.env,
  WEIR_REDIS: server.url,
  WEIR_DATA: data.path,
  BENCH_PREFIX: prefix,
}
const [cluster, redis, pubsub] = [new Cluster(env.WEIR_BROKERS), new Redis(server.url), new PubSub()]

function eventAt(at: number): string {
  const [key, version] = [`order-${at % KEYS}`, 1 + Math.floor(at / KEYS)]
  const data = { payment_id: `payment-${at}`, amount_cents: at % 5000 }
  return JSON.stringify({
    event_id: `event-${at}`,
    type: 'paid',
    key,
    version,
    occurred_at: Date.now(),
    data,
  })
}

async function feed(command: 'xadd' | 'publish', ...before: string[]): Promise<void> {
  for (let from = 0; from < EVENTS; from += 1000) {
    const pipeline = redis.pipeline()
    for (let at = from; at < Math.min(from + 1000, EVENTS); at++) {
      pipeline.call(command, ...before, eventAt(at))
    }
    await pipeline.exec()
  }
}

/** From when the job is given its partitions. With `drive`, it is stopped when that ends, and otherwise when idle. */
async function time(name: string, figure: keyof Figures, drive?: () => Promise<void>): Promise<void> {
  const count = name === 'pubsub-in' ? PULLED : EVENTS
  const args = [
    command,
    'run',
    prefix + name,
    '--create-topics',
    '--json',
    ...(drive ? [] : ['--until-idle']),
  ]
  const { child, exited, log } = launch(process.execPath, args, env, project)
  const usage = sampleUsage(child)
  let startedAt = NaN
  child.stderr.on(
    'data',
    (chunk) => /running \d+ of/.test(String(chunk)) && (startedAt ||= performance.now()),
  )
  const [report] = await Promise.all([text(child.stdout), exited, drive?.().then(() => child.kill())])
  const rate = Math.round((count * 1000) / (performance.now() - startedAt))
  assert.equal(child.exitCode, 0, await log)
  assert.equal((JSON.parse(report) as Figures)[figure], count, name)
  console.log(`${name}: ${rate.toLocaleString('en')} a second; ${usage().cpuSeconds.toFixed(1)} s of CPU`)
}

try {
  await pubsub.createTopic('ordered')
  const [plain] = await pubsub.createTopic('plain')
  await feed('xadd', 'in', '*', 'value')
  await time('stream-in', 'published')
  await time('stream-out', 'called')
  assert.equal(await redis.xlen('out'), EVENTS)
  await time('channel-in', 'published', async () => {
    while ((await redis.pubsub('NUMSUB', 'in'))[1] === 0) await sleep(10)
    await feed('publish', 'in')
    const [target, limit] = [`${prefix}channel-in`, Date.now() + 120_000]
    // Offsets count commit markers too, so they must also have come to rest.
    for (let last = -1, end = 0; (end < EVENTS || end > last) && Date.now() < limit; await sleep(250))
      [last, end] = [end, (await cluster.ends([target])).get(target)!]
  })
  await time('channel-out', 'called')
  await time('pubsub-out', 'called')
  await time('pubsub-out-unordered', 'called')
  await plain.createSubscription('plain')
  await Promise.all(
    Array.from({ length: PULLED }, (_, at) => plain.publishMessage({ data: Buffer.from(eventAt(at)) })),
  )
  await time('pubsub-in', 'published')
} finally {
  const ours = (names: string[]) => names.filter((name) => name.includes(prefix))
  await cluster.delete({ topics: ours(await cluster.topics()), groups: ours(await cluster.groups()) })
  redis.disconnect()
  await pubsub.close()
  await Promise.all([services.stop(), server.stop(), fake.stop(), data.remove()])
}
