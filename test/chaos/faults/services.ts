import { setTimeout as sleep } from 'node:timers/promises'
import type { Random } from '../random.js'
import { JOBS, TABLES } from '../workload.js'
import type { Fault, Scene } from './scene.js'

const REWIND_LIMIT_MS = 120_000

/** Kafka's rule for which partition of an internal topic, of three here, holds a group or a transactional id. */
const homeOf = (id: string) =>
  Math.abs([...id].reduce((hash, char) => (31 * hash + char.charCodeAt(0)) | 0, 0)) % 3

function killBrokers(choose: (scene: Scene, random: Random) => Promise<number[]>, awayMs = 0): Fault {
  return (scene, random) =>
    scene.inTurn('brokers', () =>
      scene.asOutage(async () => {
        const ids = await choose(scene, random)
        const nodes = scene.stage.services.kafka.nodes.filter(({ id }) => ids.includes(id))
        scene.stage.log('fault', `kills broker ${ids}`)
        await Promise.all(nodes.map((node) => node.kill()))
        await sleep(awayMs + random.between(0, 2000))
        await Promise.all(nodes.map((node) => node.restart()))
        return `broker ${ids}`
      }),
    )
}

const leaderOf = async ({ stage }: Scene, topic: string, partition: number) => [
  await stage.services.witness.leader(topic, partition),
]
const someJob = ({ stage }: Scene, random: Random) => stage.prefix + random.pick(Object.keys(JOBS))

export const SERVICES: Record<string, Fault> = {
  'kill-leader': killBrokers((scene, random) =>
    leaderOf(scene, scene.stage.prefix + random.pick(TABLES), random.between(0, 5)),
  ),
  'kill-group-coordinator': killBrokers((scene, random) =>
    leaderOf(scene, '__consumer_offsets', homeOf(someJob(scene, random))),
  ),
  'kill-transaction-coordinator': killBrokers(async (scene, random) => {
    const open = await scene.stage.services.witness.open(TABLES.map((name) => scene.stage.prefix + name))
    return leaderOf(scene, '__transaction_state', open[0] ? homeOf(open[0].id) : random.between(0, 2))
  }),
  /** For long enough that open transactions are overdue while the brokers start. */
  'kill-cluster': killBrokers(async () => [1, 2, 3], 6000),

  /** The input changes its schema meanwhile, so that the runners need the registry. */
  'registry-outage': (scene, random) =>
    scene.inTurn('registry', () =>
      scene.asOutage(async () => {
        const { gate } = scene.stage.services
        const trouble = (gate.trouble = random.pick(['resets', 'hangs', 'answers 503'] as const))
        gate.turnedAway = 0
        await scene.feed.changeSchema()
        await sleep(random.between(1500, 4000))
        gate.trouble = undefined
        return gate.turnedAway > 0 ? `it ${trouble}, for ${gate.turnedAway} requests` : undefined
      }),
    ),

  'redis-outage': (scene, random) =>
    scene.inTurn('redis', async () => {
      const { redis } = scene.stage.services
      const frozen = random.oneIn(2)
      await (frozen ? redis.signal('SIGSTOP') : redis.halt({ save: false }))
      await sleep(random.between(1000, 4000))
      await (frozen ? redis.signal('SIGCONT') : redis.restart())
      return frozen ? 'frozen' : 'killed'
    }),

  /** It counts only if records are seen to have gone. */
  compaction: (scene, random) =>
    scene.inTurn('compaction', async () => {
      const { services, prefix } = scene.stage
      const { witness } = services
      const own = Object.keys(JOBS).flatMap((job) => [
        `weir.${prefix}${job}.state`,
        `weir.${prefix}${job}.control`,
      ])
      const topics = [...TABLES.map((name) => prefix + name), ...own]
      const watched = [prefix + random.pick(TABLES)]
      const places = async () =>
        (await witness.read(watched)).map(([, partition, offset]) => `${partition}:${offset}`)
      const before = await places()
      await witness.configure(topics, { 'segment.ms': 1000, 'min.cleanable.dirty.ratio': 0 })
      let gone = 0
      for (let looks = 0; looks < 4 && gone === 0; looks++) {
        const left = new Set(await sleep(2000).then(places))
        gone = before.filter((place) => !left.has(place)).length
      }
      await witness.configure(topics, { 'segment.ms': 86_400_000 })
      return gone > 0 ? `${gone} records gone from ${watched}` : undefined
    }),

  /** Under --no-resend a replay must leave every result as it was. One command in three is killed at work. */
  rewind: (scene, random) =>
    scene.inTurn('rewind', async () => {
      const { stage } = scene
      const job = someJob(scene, random)
      const to = random.pick(['start', '2s', '5s', '10s'])
      const dieAt = random.oneIn(3) ? `rolled back ${random.between(1, 5)} of` : undefined
      const at = Number(process.hrtime.bigint() / 1000n)
      let begun = false
      const { child, ended } = stage.weir('rewind', ['rewind', job, '--to', to, '--yes', '--no-resend'], {
        heard(line) {
          begun ||= line.includes('rolled back')
          if (dieAt && line.includes(dieAt)) child.kill('SIGKILL')
          if (/^\s+at .*:\d+:\d+/.test(line)) stage.find('stopped', `weir rewind crashed ${line.trim()}`)
        },
      })
      const limit = setTimeout(() => {
        stage.find('stuck', 'weir rewind did not end')
        child.kill('SIGKILL')
      }, REWIND_LIMIT_MS)
      const how = await ended.finally(() => clearTimeout(limit))
      if (job.endsWith('sequence')) scene.rewinds.push({ at, lastInput: scene.feed.lastInput })
      return begun ? `${job} to ${to}, ended by ${how}` : undefined
    }),
}
