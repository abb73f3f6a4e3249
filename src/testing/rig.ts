import type { Container } from 'inversify'
import { WeirError } from '../base/errors.js'
import { letterSource, showRecord, type ShownRecord, type Source } from '../client/shown-record.js'
import type { Job } from '../declarations/job.js'
import { partitionOf } from '../records/partitioner.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { redriveRecord } from '../runtime/dead-letter.js'
import { inject } from '../runtime/inject.js'
import { Simulation, type SimulationOptions } from './simulation.js'
import type { Layout, Send, Step } from './steps.js'

export interface RigOptions extends SimulationOptions {
  readonly job: Job
  readonly fakes: () => Record<string, unknown>
  readonly container: Container | undefined
}

/** A simulation as a test sees it: steps go in, and decoded records come out. */
export class Rig {
  /** Where the unsettled dead letters start, in each partition. */
  private readonly redriven: number[] = []

  private constructor(
    readonly simulation: Simulation,
    private readonly options: RigOptions,
  ) {}

  static async start(options: RigOptions, like?: Simulation): Promise<Rig> {
    const rig = new Rig(new Simulation(options, like), options)
    await rig.apply({ kind: 'restart', job: options.job })
    await rig.simulation.settle()
    return rig
  }

  /** Another that starts as this one did. */
  afresh(layout?: Layout): Promise<Rig> {
    return Rig.start({ ...this.options, ...layout }, this.simulation)
  }

  /** Only an advance runs the job. */
  async apply(step: Step): Promise<void> {
    if (step.kind === 'send') this.send(step)
    else if (step.kind === 'advance') await this.simulation.advance(step.ms)
    else if (step.kind === 'restart') await this.deploy(step.job)
    else this.redrive()
  }

  send(send: Send): void {
    this.simulation.append(send.topic, this.partitionOf(send), send.record)
  }

  partitionOf({ topic, record, partition }: Send): number {
    const { partitions } = this.simulation.log.topics.get(topic)!
    if (partition !== undefined) return partition % partitions
    return record.key ? partitionOf(record.key, partitions) : 0
  }

  read(source: Source): ShownRecord[] {
    const { log, codecs } = this.simulation
    const records: ShownRecord[] = []
    log.read(source.topic, (record, partition) => records.push(showRecord(codecs, source, partition, record)))
    return records
  }

  /** The latest value of each key that has one. */
  rows(source: Source): Map<string, unknown> {
    const latest = new Map(this.read(source).map(({ key, value }) => [key!, value]))
    return new Map([...latest].filter(([, value]) => value !== null))
  }

  deadLetters(): ShownRecord[] {
    const { job, plan } = this.simulation.context
    return this.read(letterSource(plan.deadLetterTopic, Object.values(job.from))).filter(
      ({ partition, offset }) => this.isUnsettled(partition, offset),
    )
  }

  private isUnsettled(partition: number, offset: number): boolean {
    return offset >= (this.redriven[partition] ?? 0)
  }

  private redrive(): void {
    const { simulation } = this
    const { deadLetterTopic, shuffleTopic } = simulation.context.plan
    simulation.log.read(deadLetterTopic, (letter: RecordCursor, partition) => {
      if (!this.isUnsettled(partition, letter.offset)) return
      this.redriven[partition] = letter.offset + 1
      simulation.append(shuffleTopic, partition, redriveRecord(letter.record(), simulation.now))
    })
  }

  private async deploy(job: Job): Promise<void> {
    const given = this.options.fakes()
    const unknown = Object.keys(given).find((service) => !(service in job.inject))
    if (unknown) throw new WeirError(`job '${job.name}' does not inject "${unknown}".`)
    const rest = Object.fromEntries(Object.entries(job.inject).filter(([service]) => !(service in given)))
    await this.simulation.deploy(job, { ...(await inject(rest, this.options.container)), ...given })
  }
}
