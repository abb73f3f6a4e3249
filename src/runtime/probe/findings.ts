import { WeirError } from '../../base/errors.js'
import type { Job } from '../../declarations/job.js'
import type { InputOptions } from '../../operators/step.js'
import { sourceEntry } from '../parcel.js'
import type { Inspector, Pipeline } from '../pipeline.js'
import type { TaskStep } from '../task-step.js'
import { framesAbove, type Frame } from './stock-frames.js'
import { judgeOperators, type StockUse } from './stock-operators.js'

/** What shows of a pipeline's shape as it is subscribed and run on no input. */
export class Findings implements Inspector {
  readonly uses: StockUse[] = []
  readonly needsEveryVersion = new Map<string, string>()
  readonly feedDeadlines = new Set<string>()
  readonly feeders = new Map<string, Set<string>>()
  /** The topics that feed anything but an operator's second input. */
  readonly mainInputs = new Set<string>()
  private readonly stacks: Frame[][] = []
  private readonly sources = new Set<string>()
  private readonly subscriptions = new Map<InputOptions, number>()
  /** The operators that whatever is being subscribed to feeds. */
  private path: { step: TaskStep<unknown>; input: InputOptions }[] = []
  private emitted = false

  sourceSubscribed(topic: string): void {
    this.sources.add(topic)
    this.feedsPath(sourceEntry(topic))
    // What feeds a second input does not pass through the operator, so later operators have no say in it.
    const second = this.path.findLastIndex(({ input }) => input.part !== undefined)
    if (second < 0) this.mainInputs.add(topic)
    const passed = this.path.slice(Math.max(second, 0))
    const demanding = passed.find(({ input }) => input.needsEveryVersion)
    if (demanding) this.needsEveryVersion.set(topic, demanding.step.options.kind)
    this.stacks.push(framesAbove(framesAbove))
  }

  subscribing(step: TaskStep<unknown>, input: InputOptions, subscribe: () => void): void {
    this.subscriptions.set(input, (this.subscriptions.get(input) ?? 0) + 1)
    if (step.backlog && this.path.some((later) => later.step.hasTimers)) this.feedDeadlines.add(step.name)
    if (!this.feeders.has(step.name)) this.feeders.set(step.name, new Set([step.name]))
    this.feedsPath(step.name)
    this.along([{ step, input }], subscribe)
  }

  branchSubscribed(): (subscribe: () => void) => void {
    const { path } = this
    this.stacks.push(framesAbove(framesAbove))
    return (subscribe) => this.along(path, subscribe)
  }

  private feedsPath(name: string): void {
    for (const { step } of this.path) this.feeders.get(step.name)?.add(name)
  }

  private along(more: Findings['path'], subscribe: () => void): void {
    const { path } = this
    this.path = [...path, ...more]
    subscribe()
    this.path = path
  }

  received(): void {
    this.emitted = true
  }

  checkSubscriptions(job: Job, { steps }: Pipeline): void {
    this.uses.push(...this.stacks.map(judgeOperators))
    for (const [alias, input] of Object.entries(job.from)) {
      if (this.sources.has(input.name)) continue
      throw new WeirError(
        `the pipeline does not subscribe to ${alias} at once, so its records would be lost. ` +
          'Combine sources with merge(), split one with branch(), and build the pipeline anew in each call of ' +
          'run(). If it is not needed, take it out of from.',
      )
    }
    for (const { options } of steps) {
      const count = this.subscriptions.get(options) ?? 0
      if (count === 0)
        throw new WeirError(`${options.kind}() is piped, but is not part of what run() returns.`)
      if (count > 1) {
        throw new WeirError(
          `${options.kind}() is subscribed ${count} times, so it would handle each message that often. ` +
            'To send its output down several pipelines, use branch().',
        )
      }
    }
  }

  checkSilence(): void {
    if (!this.emitted || this.uses.some((use) => use.batches)) return
    throw new WeirError(
      'the pipeline emits with no input, and would do so again at every commit. ' +
        'Remove startWith(), endWith(), of() or the like, and publish such a message to a topic.',
    )
  }
}
