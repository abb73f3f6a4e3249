import type { Container } from 'inversify'
import { WeirError } from '../base/errors.js'
import { checkOptions, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import { showRecord, sourceOf, type ShownRecord, type Source } from '../client/shown-record.js'
import type { Injected, Job } from '../declarations/job.js'
import type { DeepReadonly } from '../declarations/message.js'
import type { Channel, Table, Topic } from '../declarations/topic.js'
import { murmur2, partitionOfHash } from '../records/partitioner.js'
import type { RawRecord } from '../records/record.js'
import { inject } from '../runtime/inject.js'
import { headersFrom, recordOf } from '../runtime/outgoing.js'
import type { Figures } from '../runtime/tally.js'
import { Simulation } from './simulation.js'

type Fakes<Inject> = { readonly [Name in keyof Inject]?: Partial<Injected<Inject>[Name]> }

export interface TestOptions<Inject> {
  /** Stand-ins for what the job injects, or a function that makes fresh ones for each rerun. */
  readonly inject?: Fakes<Inject> | (() => Fakes<Inject>)
  /** Resolves whatever has no stand-in. */
  readonly container?: Container
  /** Default: 3. */
  readonly partitions?: number
  /** For inputs that have another number of partitions, by topic name. */
  readonly inputPartitions?: Readonly<Record<string, number>>
  /** Where the clock starts. Default: the start of 2030. */
  readonly now?: number
}

export interface SendOptions {
  /** Default: the value's key field. */
  readonly key?: string | number
  /** Default: the clock. */
  readonly timestamp?: number
  readonly headers?: Readonly<Record<string, string>>
  /** Default: Java's choice for the key. */
  readonly partition?: number
}

type Sendable<C> =
  C extends Table<string, infer Row>
    ? DeepReadonly<Row> | null
    : C extends Topic<string, infer Value>
      ? DeepReadonly<Value>
      : never

export interface DeadLetter extends Pick<ShownRecord, 'key' | 'value' | 'headers'> {
  readonly topic: string
  readonly reason: string
}

/** A job under test. Each call that returns a promise runs the job until it has nothing left to do. */
export class TestJob<From, Inject> {
  private constructor(
    /** @internal */
    readonly simulation: Simulation,
    private readonly options: TestOptions<Inject>,
  ) {}

  /** @internal */
  static async start<From, Inject>(
    job: Job<From, Inject>,
    options: TestOptions<Inject>,
  ): Promise<TestJob<From, Inject>> {
    checkOptions('testJob()', options, ['inject', 'container', 'partitions', 'inputPartitions', 'now'])
    const { partitions = 3, inputPartitions = {}, now = Date.UTC(2030, 0, 1) } = options
    const simulation = new Simulation({
      partitions: wholeNumber('partitions', partitions),
      inputPartitions,
      now,
    })
    const test = new TestJob<From, Inject>(simulation, options)
    await test.restart(job as unknown as Job)
    return test
  }

  get now(): number {
    return this.simulation.now
  }

  /** What the end of the pipeline has emitted. */
  get outputs(): readonly unknown[] {
    return this.simulation.outputs
  }

  /** How many messages were read, parked, dropped and so on, and how many are still held. */
  get counts(): Figures & { waiting: number } {
    return { ...this.simulation.figures, waiting: this.simulation.waiting }
  }

  get deadLetters(): DeadLetter[] {
    const { job, plan } = this.simulation.context
    const channelOf: Source['channelOf'] = (headers) =>
      Object.values(job.from).find(({ name }) => name === headers['weir-topic'])
    return this.read({ topic: plan.deadLetterTopic, channelOf }).map(({ key, value, headers }) => {
      return { key, value, topic: headers['weir-topic']!, reason: headers['weir-reason']!, headers }
    })
  }

  /** Publishes one value, or a list of them, to one of the job's inputs. */
  async send<C extends From[keyof From]>(
    input: C,
    values: Sendable<C> | readonly Sendable<C>[],
    options: SendOptions = {},
  ): Promise<void> {
    this.enqueue(input, values, options)
    await this.simulation.settle()
  }

  /** @internal Publishes without running the job. */
  enqueue(input: unknown, values: unknown, options: SendOptions = {}): void {
    checkOptions('send()', options, ['key', 'timestamp', 'headers', 'partition'])
    const { simulation } = this
    const channel = this.input((input as Channel | undefined)?.name ?? String(input))
    const { partitions } = simulation.log.topics.get(channel.name)!
    for (const value of Array.isArray(values) ? values : [values]) {
      const outgoing = { ...options, value: value as unknown, headers: headersFrom(options.headers) }
      const record = recordOf(channel, simulation.codecs.of(channel), outgoing, simulation.now)
      this.append(channel.name, options.partition ?? partitionOfHash(murmur2(record.key), partitions), record)
    }
  }

  /** Moves the clock. Deadlines and timers fire on the way, each at its own time. */
  async advance(duration: Duration): Promise<void> {
    await this.simulation.advance(parseDuration('The argument of advance()', duration))
  }

  /** Kills the job and starts it again from its changelogs, or starts another version of it in its place. */
  async restart(job: Job<never, never> | Job = this.simulation.context.job): Promise<void> {
    const { inject: fakes = {}, container } = this.options
    const given = (typeof fakes === 'function' ? (fakes as () => object)() : fakes) as Record<string, unknown>
    const { name, inject: wanted } = job as Job
    const unknown = Object.keys(given).find((service) => !(service in wanted))
    if (unknown) throw new WeirError(`job '${name}' does not inject "${unknown}".`)
    const rest = Object.fromEntries(Object.entries(wanted).filter(([service]) => !(service in given)))
    await this.simulation.deploy(job, { ...(await inject(rest, container)), ...given })
    await this.simulation.settle()
  }

  get<Row>(table: Table<string, Row>, key: string | number): Row | undefined {
    const rows = this.rows(table)
    return Object.hasOwn(rows, key) ? rows[key] : undefined
  }

  /** A table's rows, by key. */
  rows<Row>(table: Table<string, Row>): Record<string, Row> {
    const latest = new Map(this.read(this.source(table)).map(({ key, value }) => [key!, value as Row | null]))
    return Object.fromEntries([...latest].filter((entry): entry is [string, Row] => entry[1] !== null))
  }

  /** The events that the job has published to a topic. Those of one key are in order. */
  published<Value>(topic: Topic<string, Value>): Value[] {
    return this.read(this.source(topic)).map(({ value }) => value as Value)
  }

  private append(topic: string, partition: number, record: RawRecord): void {
    this.simulation.append(topic, partition, record)
  }

  private input(name: string): Channel {
    const { job } = this.simulation.context
    const inputs = Object.values(job.from)
    const input = inputs.find((channel) => channel.name === name)
    if (input) return input
    throw new WeirError(
      `job '${job.name}' does not read ${name}. It reads: ${inputs.map((channel) => channel.name).join(', ')}.`,
    )
  }

  private source(channel: Channel): Source {
    if (this.simulation.log.topics.has(channel.name)) return sourceOf(channel)
    throw new WeirError(`job '${this.simulation.context.job.name}' does not write ${channel.name}.`)
  }

  private read(source: Source): ShownRecord[] {
    const { log, codecs } = this.simulation
    const records: ShownRecord[] = []
    log.read(source.topic, (record, partition) => records.push(showRecord(codecs, source, partition, record)))
    return records
  }
}

/** Runs a job on the real runtime, with several partitions, a manual clock and no broker. */
export function testJob<From, Inject>(
  job: Job<From, Inject>,
  options: TestOptions<Inject> = {},
): Promise<TestJob<From, Inject>> {
  return TestJob.start(job, options)
}
