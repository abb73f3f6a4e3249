import type { JobOutline } from '../../declarations/job.js'
import { jobTopics } from '../../declarations/job-topics.js'
import { HALTS, HOLD, LAST_REWIND, PAUSE, readTimeline } from '../../history/orders.js'
import { readNote, type LedgerEntry } from '../../history/records.js'
import { placesIn, type TopicInfo } from '../../ports/engine.js'
import { rangesOf, type Range } from '../../ports/scan.js'
import { COMMAND_INSTANCE } from '../takeover.js'
import { ControlCopy } from './control-copy.js'
import { least, sum, type Poll } from './glance.js'
import { LetterCount } from './letter-count.js'
import { Ledgers, placeWithoutOffset } from './places.js'
import { problemsOf } from './problems.js'
import type { InputStatus, JobState, JobStatus } from './shape.js'
import { figuresOf, memberStatus, restoreOf, type TaskFacts } from './tasks.js'
import { Unread } from './unread.js'

export function blankStatus(job: JobOutline, region: string | null, state: JobState, at: number): JobStatus {
  const unknown = { lag: null, inputs: [], expiresInMs: null, rate: null, parked: null, queued: null }
  const quiet = { deadLetters: null, restore: null, rewind: null, problems: [] }
  return { job: job.name, region, state, at, tasks: null, members: [], ...unknown, ...quiet }
}

/** Looks at one job in one region, and remembers enough that the next look reads only what is new. */
export class GroupWatch {
  private readonly unread = new Unread()
  private readonly letters = new LetterCount()
  private readonly ledgers = new Ledgers()
  private control: ControlCopy | undefined

  constructor(
    private readonly job: JobOutline,
    private readonly region: string | null,
    private readonly group: string,
  ) {}

  async look(poll: Poll): Promise<JobStatus> {
    const { job, region, group } = this
    const { stateTopic, shuffleTopic, deadLetterTopic, controlTopic } = jobTopics(group)
    const own = [stateTopic, shuffleTopic, deadLetterTopic, controlTopic]
    const names = Object.values(job.from).map(({ name }) => name)
    const topics = await poll.engine.describeTopics([...own, ...names])
    const ran = own.every((name) => topics.has(name))
    const status = ran
      ? await this.survey(poll, topics, [...names, shuffleTopic])
      : blankStatus(job, region, 'never run', poll.now)
    const missing = ran ? names.filter((name) => !topics.has(name)) : []
    return { ...status, problems: problemsOf(job, status, missing) }
  }

  private async survey(
    poll: Poll,
    topics: ReadonlyMap<string, TopicInfo>,
    inputNames: readonly string[],
  ): Promise<JobStatus> {
    const { engine, now } = poll
    const { job, region, group } = this
    const { stateTopic, shuffleTopic, deadLetterTopic, controlTopic } = jobTopics(group)
    const [letterTopic, orders] = [topics.get(deadLetterTopic)!, topics.get(controlTopic)!]
    if (this.control?.topic.id !== orders.id) this.control = new ControlCopy(engine, group, orders)
    const { control } = this

    // Orders before notes, or the tasks of a rewind that has just ended would seem to be behind it.
    const letterRanges = await rangesOf(engine, letterTopic)
    await control.refresh(poll)
    const [everyone, notes] = await Promise.all([
      engine.describeGroup(group),
      engine.committedNotes(group, placesIn(topics.get(shuffleTopic)!)),
    ])
    const runners = everyone.filter(({ instanceId }) => instanceId !== COMMAND_INSTANCE)
    const owners = new Map(
      runners.flatMap((member) =>
        member.partitions.flatMap((at) =>
          at.topic === shuffleTopic ? [[at.partition, member] as const] : [],
        ),
      ),
    )
    const tasks = notes.map((text, task): TaskFacts => ({
      task,
      note: readNote(text),
      owner: owners.get(task),
    }))
    const silent = tasks.filter(({ note }) => !note).map(({ task }) => task)
    const ledgers = await this.ledgers.of(poll, topics.get(stateTopic)!, silent)
    const ledgerOf = (partition: number): LedgerEntry | undefined => ledgers.get(partition % tasks.length)
    const [deadLetters, inputs, halts, { length: epoch }, rewinds] = await Promise.all([
      this.letters.count(poll, letterTopic.id, letterRanges, control),
      Promise.all(
        inputNames
          .flatMap((name) => topics.get(name) ?? [])
          .map((topic) => this.input(poll, topic, ledgerOf)),
      ),
      control.read(HALTS),
      readTimeline(control),
      control.read(LAST_REWIND),
    ])

    const held = (halts.get(HOLD)?.until ?? 0) > now
    const done = tasks.filter(({ task, note }) => ((note ?? ledgerOf(task))?.epoch ?? epoch) >= epoch).length
    const interrupted = !held && runners.length === 0
    const rewind =
      done < tasks.length ? { to: rewinds.get('')!.to, done, total: tasks.length, interrupted } : null
    const restore = restoreOf(tasks)
    const states: [JobState, unknown][] = [
      ['rewinding', rewind],
      ['paused', halts.has(PAUSE)],
      ['held', held],
      ['no members', runners.length === 0],
      ['rebalancing', owners.size < tasks.length],
      ['restoring', restore],
    ]
    const lags = inputs.map(({ lag }) => lag)
    return {
      ...blankStatus(job, region, states.find(([, holds]) => holds)?.[0] ?? 'running', now),
      tasks: tasks.length,
      members: runners.map((member) => memberStatus(member, tasks)),
      lag: {
        records: sum(lags.map(({ records }) => records)),
        exact: lags.every(({ exact }) => exact),
        ms: Math.max(...lags.map(({ ms }) => ms)),
      },
      inputs,
      expiresInMs: least(inputs.map(({ expiresInMs }) => expiresInMs)),
      ...figuresOf(tasks, now),
      deadLetters,
      restore,
      rewind,
    }
  }

  private async input(
    poll: Poll,
    topic: TopicInfo,
    ledgerOf: (partition: number) => LedgerEntry | undefined,
  ): Promise<InputStatus> {
    const { engine } = poll
    const places = placesIn(topic)
    // In this order, so that a job that is reading on never seems to be outside the log.
    const starts = await engine.listOffsets(places, 'start')
    const committed = await engine.committedOffsets(this.group, places)
    const ends = await engine.listOffsets(places, 'end')
    const hasRead = committed.some((offset) => offset !== undefined)
    const backlogs = places.map(async (place, at) => {
      const range: Range = { ...place, offset: starts[at]!, end: ends[at]! }
      const offset =
        committed[at] ??
        (await placeWithoutOffset(poll, this.job, topic, range, { entry: ledgerOf(at), hasRead }))
      return { ...range, start: range.offset, offset }
    })
    return this.unread.of(poll, topic, await Promise.all(backlogs))
  }
}
