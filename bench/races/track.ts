import { randomBytes } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import type { Services } from '../../test/services/index.js'
import { Cluster } from '../cluster.js'
import { writeInput } from '../input.js'
import { registerDefinitions } from '../schemas.js'
import { peerSide, weirArguments, type Side } from '../sides.js'
import type { Event, PeerConfiguration } from '../workload.js'
import { COUNT, ITEM, namesUnder } from './declarations.js'
import { changed } from './peers.js'
import type { Contender } from './race.js'

const PROJECT = fileURLToPath(new URL('.', import.meta.url))

export interface TrackOptions {
  scale: number
  profile?: string | undefined
  /** Settings of Kafka Streams, over those of the row. */
  peer?: PeerConfiguration['settings']
}

/** One side's run of some jobs, under names that no other run has. */
export interface Entry {
  live: string
  outputs: string[]
  itemSchemaId: number
  /** Weir exits once it has caught up. */
  catchingUp(peer: PeerConfiguration): Side
  staying(peer: PeerConfiguration): Side
}

/** What one row has in Kafka, all of it under a prefix of its own. */
export class Track {
  readonly cluster: Cluster
  readonly #prefix = `weir-bench-${randomBytes(4).toString('hex')}.`
  readonly shared: { events: string; refs: string } = namesUnder(this.#prefix, '')
  readonly #cleanUps: (() => Promise<void>)[] = []
  #entries = 0

  constructor(
    readonly env: Services['env'],
    readonly options: TrackOptions,
  ) {
    this.cluster = new Cluster(env.WEIR_BROKERS)
  }

  scaled(full: number, least = 100): number {
    return Math.max(least, Math.round(full * this.options.scale))
  }

  tuned(peer: PeerConfiguration): PeerConfiguration {
    return changed(peer, this.options.peer ?? {})
  }

  async write(topic: string, events: Iterable<Event>, policy?: 'compact'): Promise<void> {
    await this.cluster.create([topic], undefined, policy)
    await writeInput(this.env.WEIR_BROKERS, events, await this.#register([topic], ITEM))
  }

  /** `jobs` are named as in jobs/races.ts. `reads` says which inputs they have. */
  async enter(side: Contender, jobs: [string, ...string[]], reads: ('live' | 'events')[]): Promise<Entry> {
    const own = `${this.#prefix}${side}-${++this.#entries}.`
    const names = namesUnder(this.#prefix, own)
    const [outputs, group] = [jobs.map(names.output), names.job(jobs[0])]
    await this.cluster.create([names.live, ...outputs])
    const item = (await this.#register([names.live, ...outputs], ITEM)).get(names.live)!
    const [count] = (await this.#register([names.table(jobs[0])], COUNT)).values()

    const weir = (flags: string[]): Side => ({
      group,
      table: names.table(jobs[0]),
      topicPrefix: `weir.${own}`,
      needs: [],
      exits: flags.length > 0,
      command: (data) =>
        Promise.resolve({
          program: process.execPath,
          args: weirArguments(['run', ...jobs.map(names.job), ...flags], this.options.profile),
          env: { WEIR_DATA: data, BENCH_SHARED: this.#prefix, BENCH_OWN: own },
          cwd: PROJECT,
        }),
    })
    const peer = (configuration: PeerConfiguration): Side => {
      const wiring = {
        'bench.job': jobs[0],
        'bench.inputs': reads.map((input) => names[input]).join(),
        'bench.table': names.refs,
        'bench.output': outputs.join(),
      }
      return peerSide(
        { group, table: `${group}-rows-changelog`, topicPrefix: own, needs: outputs },
        'Races',
        this.tuned(changed(configuration, wiring)),
        this.env.WEIR_BROKERS,
        new Map([['count', count!]]),
      )
    }
    return {
      live: names.live,
      outputs,
      itemSchemaId: item.id,
      catchingUp: side === 'weir' ? () => weir(['--until-idle']) : peer,
      staying: side === 'weir' ? () => weir([]) : peer,
    }
  }

  /** For what a row makes under other names. */
  onClear(cleanUp: () => Promise<void>): void {
    this.#cleanUps.push(cleanUp)
  }

  async clear(): Promise<void> {
    for (const cleanUp of this.#cleanUps) await cleanUp()
    await this.cluster.clear(this.#prefix)
  }

  #register(topics: string[], { definition }: { definition: object }) {
    return registerDefinitions(
      this.env.WEIR_REGISTRY,
      Object.fromEntries(topics.map((topic) => [topic, definition])),
    )
  }
}
