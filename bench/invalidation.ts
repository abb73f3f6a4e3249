// Times `weir run` of a job that invalidates one key for each event, against bare pipelined deletes of those keys.
import { parseArgs } from 'node:util'
import { Redis } from 'ioredis'
import { useServices } from '../test/services/index.js'
import { temporaryFolder } from '../test/services/processes.js'
import { startRedis } from '../test/services/redis.js'
import { Cluster } from './cluster.js'
import { writeInput } from './input.js'
import { ITEM, PREFIX } from './operators/declarations.js'
import { runJob } from './operators/run-job.js'
import { registerDefinitions } from './schemas.js'

const NAME = `${PREFIX}invalidation`
const GOAL = 0.5
const PIPELINE = 1000
const IN_FLIGHT = 4
/** A cached value always has a time to live. */
const FILL = `for _, key in ipairs(KEYS) do redis.call('SET', key, 'a menu', 'EX', 3600) end`

const { values: options } = parseArgs({
  options: {
    events: { type: 'string', default: '1000000' },
    runs: { type: 'string', default: '3' },
    profile: { type: 'string' },
  },
})
const count = Number(options.events)
const keyAt = (at: number) => `restaurant-${at}`

const services = await useServices()
const { WEIR_BROKERS, WEIR_REGISTRY } = services.env
const cluster = new Cluster(WEIR_BROKERS)
const server = await startRedis()
const redis = new Redis(server.url)

/** Calls `send` with every key, a chunk at a time, and adds up what it returns. */
async function overKeys(send: (keys: string[]) => Promise<number>): Promise<number> {
  let next = 0
  let sum = 0
  const work = async () => {
    for (let from; (from = next++ * PIPELINE) < count;) {
      const length = Math.min(PIPELINE, count - from)
      const part = await send(Array.from({ length }, (_, at) => `menu:${keyAt(from + at)}`))
      sum += part
    }
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, work))
  return sum
}

async function redisCpuSeconds(): Promise<number> {
  const figures = [...(await redis.info('cpu')).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g)]
  return figures.reduce((sum, [, seconds]) => sum + Number(seconds), 0)
}

/** Fills Redis, runs one side, and checks that no key is left. Returns its keys a second. */
async function measure(label: string, side: () => Promise<{ workingSeconds: number; cpuSeconds: number }>) {
  await redis.flushall()
  await overKeys((keys) => redis.eval(FILL, keys.length, keys).then(() => 0))
  const before = await redisCpuSeconds()
  const { workingSeconds, cpuSeconds } = await side()
  const redisSeconds = (await redisCpuSeconds()) - before
  const left = await overKeys((keys) => redis.exists(keys))
  if (left > 0) throw new Error(`The run is void: ${label} left ${left} keys.`)
  const rate = Math.round(count / workingSeconds)
  const [own, inRedis] = [cpuSeconds, redisSeconds].map((seconds) => ((seconds * 1e6) / count).toFixed(1))
  console.log(
    `${label}: ${rate.toLocaleString('en')} keys/s; CPU per key: ${own} µs, and ${inRedis} µs in Redis`,
  )
  return rate
}

async function bare() {
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()]
  await overKeys(async (keys) => {
    const pipeline = redis.pipeline()
    for (const key of keys) pipeline.del(key)
    return (await pipeline.exec())!.length
  })
  const { user, system } = process.cpuUsage(cpu)
  return { workingSeconds: (performance.now() - startedAt) / 1000, cpuSeconds: (user + system) / 1e6 }
}

async function weir(region: string) {
  const data = await temporaryFolder('bench')
  const env = { ...services.env, WEIR_DATA: data.path, WEIR_REDIS: server.url, WEIR_REGION: region }
  const run = await runJob('invalidation', env, options.profile).finally(data.remove)
  const { read, deadLettered } = run.figures
  if (read !== count || deadLettered > 0) throw new Error(`The run is void: ${JSON.stringify(run.figures)}`)
  return run
}

function* events() {
  for (let at = 0; at < count; at++) {
    const value = { event_id: `event-${at}`, key: keyAt(at), version: 2, ref: 'menu', amount: at }
    yield { topic: NAME, timestamp: Date.UTC(2024, 0) + at, key: value.key, value }
  }
}

async function clear(): Promise<void> {
  const ours = (names: string[]) => names.filter((name) => name.includes(NAME))
  await cluster.delete({ topics: ours(await cluster.topics()), groups: ours(await cluster.groups()) })
}

try {
  await clear()
  await cluster.create([NAME])
  await writeInput(
    WEIR_BROKERS,
    events(),
    await registerDefinitions(WEIR_REGISTRY, { [NAME]: ITEM.definition }),
  )
  const shares: number[] = []
  for (let run = 0; run < Number(options.runs); run++) {
    const bareRate = await measure('Bare pipelined deletes', bare)
    shares.push((await measure('Weir', () => weir(`region-${run}`))) / bareRate)
  }
  const median = shares.sort((a, b) => a - b)[shares.length >> 1]!
  console.log(`Weir reaches ${Math.round(median * 100)}% of bare deletes. The goal is ${GOAL * 100}%.`)
} finally {
  redis.disconnect()
  await server.stop()
  await clear().finally(services.stop)
}
