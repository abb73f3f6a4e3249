import type { Container } from 'inversify'
import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import { sourceOf, type ShownRecord, type Source } from '../client/shown-record.js'
import { isJob, type Injected, type Job } from '../declarations/job.js'
import type { DeepReadonly } from '../declarations/message.js'
import type { Channel, Table, Topic } from '../declarations/topic.js'
import type { RawRecord } from '../records/record.js'
import { headersFrom, recordOf } from '../runtime/outgoing.js'
import type { Figures } from '../runtime/tally.js'
import { Rig } from './rig.js'
import { shake, type ShakeOptions } from './shake.js'
import type { Simulation } from './simulation.js'
import type { Move, Send, Step } from './steps.js'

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

export interface RawSendOptions extends Omit<SendOptions, 'key'> {
  /** Default: none. */
  readonly key?: Uint8Array | string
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

const SEND_OPTIONS = ['key', 'timestamp', 'headers', 'partition']

/** A job under test. Each call that returns a promise runs the job until it has nothing left to do. */
export class TestJob<From> {
  private readonly script: Move[] = []

  /** @internal */
  constructor(private readonly rig: Rig) {}

  /** @internal */
  get simulation(): Simulation {
    return this.rig.simulation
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

  /** Those that have not been redriven. */
  get deadLetters(): DeadLetter[] {
    return this.rig.deadLetters().map(({ key, value, headers }) => {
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

  /** Publishes a record's bytes as they are, such as ones that no schema can read. */
  async sendRaw(
    input: From[keyof From],
    value: Uint8Array | string | null,
    options: RawSendOptions = {},
  ): Promise<void> {
    checkOptions('sendRaw()', options, SEND_OPTIONS)
    const { key = null, headers, timestamp = this.now, partition } = options
    const record = { key: bytesOf(key), value: bytesOf(value), headers: headersFrom(headers), timestamp }
    this.publish([this.sendOf(this.input(input), record, value, partition)])
    await this.simulation.settle()
  }

  /** @internal Publishes without running the job. */
  enqueue(input: unknown, values: unknown, options: SendOptions = {}): void {
    checkOptions('send()', options, SEND_OPTIONS)
    const channel = this.input(input)
    const codec = this.simulation.codecs.of(channel)
    const sends = (Array.isArray(values) ? values : [values]).map((value: unknown) => {
      const record = recordOf(
        channel,
        codec,
        { ...options, value, headers: headersFrom(options.headers) },
        this.now,
      )
      return this.sendOf(channel, { ...record, value: bytesOf(record.value) }, value, options.partition)
    })
    this.publish(sends)
  }

  /** Moves the clock. Deadlines and timers fire on the way, each at its own time. */
  async advance(duration: Duration): Promise<void> {
    await this.take({ kind: 'advance', duration, ms: parseDuration('The argument of advance()', duration) })
  }

  /** Kills the job and starts it again from its changelogs, or starts another version of it in its place. */
  async restart(job: Job<From, unknown> | Job = this.simulation.context.job): Promise<void> {
    await this.take({ kind: 'restart', job: checkedJob('restart()', job) })
  }

  /** Sends every dead letter back to the step that held it, as `weir dlq redrive` does. */
  async redrive(): Promise<void> {
    await this.take({ kind: 'redrive' })
  }

  /**
   * Reruns the test so far under shuffles, repeats, restarts, other commits and other partition counts. If a
   * result differs, throws with the smallest such case. This test's own job is left as it is.
   */
  shake(options: ShakeOptions = {}): Promise<void> {
    return shake(this.rig, [...this.script], options)
  }

  get<Row>(table: Table<string, Row>, key: string | number): Row | undefined {
    return this.rig.rows(this.source(table)).get(String(key)) as Row | undefined
  }

  /** A table's rows, by key. */
  rows<Row>(table: Table<string, Row>): Record<string, Row> {
    return Object.fromEntries(this.rig.rows(this.source(table))) as Record<string, Row>
  }

  /** The events that the job has published to a topic. Those of one key are in order. */
  published<Value>(topic: Topic<string, Value>): Value[] {
    return this.rig.read(this.source(topic)).map(({ value }) => value as Value)
  }

  private async take(step: Step): Promise<void> {
    await this.rig.apply(step)
    this.script.push({ step })
    await this.simulation.settle()
  }

  private publish(sends: readonly Send[]): void {
    for (const step of sends) {
      this.rig.send(step)
      this.script.push({ step, after: step === sends.at(-1) ? undefined : 'wait' })
    }
  }

  private sendOf({ name }: Channel, record: RawRecord, value: unknown, partition: number | undefined): Send {
    const { partitions } = this.simulation.log.topics.get(name)!
    if (partition !== undefined && wholeNumber('partition', partition, 0) >= partitions) {
      throw badOption('partition', `below ${partitions}, the number that ${name} has`, partition)
    }
    return { kind: 'send', topic: name, record, value, partition }
  }

  private input(given: unknown): Channel {
    const name = (given as Channel | undefined)?.name ?? String(given)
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
}

/** Runs a job on the real runtime, with several partitions, a manual clock and no broker. */
export async function testJob<From, Inject>(
  job: Job<From, Inject>,
  options: TestOptions<Inject> = {},
): Promise<TestJob<From>> {
  checkOptions('testJob()', options, ['inject', 'container', 'partitions', 'inputPartitions', 'now'])
  const { inject = {}, container, partitions = 3, inputPartitions = {}, now = Date.UTC(2030, 0, 1) } = options
  for (const [name, count] of Object.entries(inputPartitions)) wholeNumber(`inputPartitions.${name}`, count)
  const rig = await Rig.start({
    job: checkedJob('testJob()', job),
    fakes: () => (typeof inject === 'function' ? (inject as () => object)() : inject),
    container,
    partitions: wholeNumber('partitions', partitions),
    inputPartitions,
    now,
  })
  return new TestJob(rig)
}

function checkedJob(where: string, job: unknown): Job {
  if (isJob(job)) return job
  throw badOption(`The first argument of ${where}`, 'a job()', job)
}

function bytesOf(given: Uint8Array | string | null): Buffer | null {
  return given === null ? null : Buffer.from(given)
}
