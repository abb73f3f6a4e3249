import type { Services } from '../test/services/index.js'
import { checkTable } from './check.js'
import { Cluster } from './cluster.js'
import { writeInput } from './input.js'
import { measure, type Measurement } from './measure.js'
import type { Options } from './options.js'
import { registerSchemas, type Registered } from './schemas.js'
import { peerFootprint, peerSide, weirSide, type Footprint, type Side, type SideName } from './sides.js'
import type { Workload } from './workload.js'

/** One workload on one cluster. It deletes nothing until `claim` has found that the names are its own. */
export class Benchmark {
  readonly #cluster: Cluster
  readonly #inputs: string[]
  readonly #footprints: Footprint[]
  /** An empty topic, whose name says that the input is the benchmark's, is whole, and has this size. */
  readonly #receipt: string
  #schemas = new Map<string, Registered>()
  #inputIsWhole = false

  constructor(
    private readonly workload: Workload,
    private readonly options: Options,
    private readonly env: Services['env'],
  ) {
    this.#cluster = new Cluster(env.WEIR_BROKERS)
    this.#inputs = Object.keys(workload.inputs)
    this.#footprints = [weirSide(workload)]
    if (workload.peer) this.#footprints.push(peerFootprint(workload.job, workload.peer))
    this.#receipt = `weir-bench.${options.workload}.${options.orders}`
  }

  async claim(): Promise<void> {
    const topics = await this.#cluster.topics()
    const receipt = topics.find((topic) => topic.startsWith(`weir-bench.${this.options.workload}.`))
    if (receipt && !(this.options.reuse && receipt === this.#receipt)) {
      const flags = `--reuse --orders ${receipt.split('.').at(-1)}`
      throw new Error(
        `A kept input is in the way. Use it with ${flags}, or delete it with ${flags} --rounds 0.`,
      )
    }
    if (!receipt && this.options.reuse) throw new Error('There is no input to reuse. Write one with --keep.')
    if (!receipt) {
      const left = await this.#cluster.leftBy(this.#footprints)
      const taken = [...topics.filter((topic) => this.#inputs.includes(topic)), ...left.topics]
      taken.push(...left.groups.map((group) => `the group ${group}`))
      if (taken.length > 0) {
        throw new Error(
          `The benchmark would write and delete what this cluster already has: ${taken.join(', ')}. ` +
            'Unset WEIR_BROKERS and WEIR_REGISTRY, and it starts services of its own.',
        )
      }
    }
    this.#inputIsWhole = receipt !== undefined
    this.#schemas = await registerSchemas(this.env.WEIR_REGISTRY, this.workload)
  }

  async prepare(): Promise<void> {
    if (this.#inputIsWhole) return
    await this.#cluster.create(this.#inputs)
    const events = this.workload.events(this.options.orders)
    const written = await writeInput(this.env.WEIR_BROKERS, events, this.#schemas)
    await this.#cluster.create([this.#receipt])
    this.#inputIsWhole = true
    const size = (written.bytes / written.events).toFixed(1)
    console.error(`Wrote ${written.events.toLocaleString('en-US')} events of ${size} bytes on average`)
  }

  sides(): Map<SideName, Side> {
    const { job, peer } = this.workload
    const sides = new Map<SideName, Side>([['weir', weirSide(this.workload, this.options.profile)]])
    if (!peer) return sides
    for (const name of ['fastest', 'default'] as const) {
      const configuration = name === 'default' ? peer.default : peer.fastest(this.options.orders)
      const footprint = peerFootprint(job, peer)
      sides.set(
        name,
        peerSide(footprint, peer.mainClass, configuration, this.env.WEIR_BROKERS, this.#schemas),
      )
    }
    return sides
  }

  /** Runs a side from nothing. Throws if its table is wrong. */
  async run(side: Side): Promise<Measurement> {
    await this.#deleteOutputs()
    await this.#cluster.create(side.needs)
    const measurement = await measure(side, this.env, await this.#cluster.ends(this.#inputs))
    await checkTable(this.env, side.table, this.workload.rows(this.options.orders))
    return measurement
  }

  async clear(): Promise<void> {
    await this.#deleteOutputs()
    if (this.options.keep && this.#inputIsWhole) return
    const ours = [...this.#inputs, this.#receipt]
    await this.#cluster.delete({
      topics: (await this.#cluster.topics()).filter((topic) => ours.includes(topic)),
    })
  }

  async #deleteOutputs(): Promise<void> {
    await this.#cluster.delete(await this.#cluster.leftBy(this.#footprints))
  }
}
