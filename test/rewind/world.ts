import { testJob } from 'weir-streams/testing'
import { openHistory } from '../../src/admin/job-history.js'
import { readRewinds } from '../../src/history/orders.js'
import { noFigures } from '../../src/runtime/tally.js'
import { State } from '../../src/state/state.js'
import { Committer } from '../../src/tenure/committer.js'
import { OwnedTask } from '../../src/tenure/owned-task.js'
import { RestoreNotes } from '../../src/tenure/reports.js'

/** An engine on a simulation's log. A follower gets all that there is when it starts, and at each `feed`. */
function memoryEngine(log) {
  const committed = new Map()
  const followers = new Set()
  const at = ({ topic, partition }) => committed.get(`${topic}:${partition}`)
  const end = ({ topic, partition }) => log.end(topic, partition)
  const commit = async ({ writes, consumed }) => {
    for (const position of consumed?.offsets ?? [])
      committed.set(`${position.topic}:${position.partition}`, position)
    return writes.map((write) => (log.append(write), end(write)))
  }
  return {
    clusterId: 'memory',
    describeTopics: async (names) => new Map([...log.topics].filter(([name]) => names.includes(name))),
    listOffsets: async (places, which) => places.map((place) => (which === 'start' ? 0 : end(place))),
    committedOffsets: async (_, places) => places.map((place) => at(place)?.offset),
    committedNotes: async (_, places) => places.map((place) => at(place)?.note ?? ''),
    openProducer: async () => ({ commit, close: async () => {} }),
    joinGroup({ assign, assigned }) {
      assigned({}, assign([{ memberId: 'only' }]).get('only'))
      return { leave: async () => {} }
    },
    follow({ topic, partition, offset }, listener) {
      let fed = false
      const feed = () => {
        if (!followers.has(feed) || (fed && offset === log.end(topic, partition))) return
        fed = true
        const slice = log.slice(topic, partition, offset)
        offset = slice.nextOffset
        listener.slice(slice)
      }
      followers.add(feed)
      queueMicrotask(feed)
      return { pause() {}, resume() {}, stop: () => followers.delete(feed) }
    },
    feed: () => followers.forEach((feed) => feed()),
  }
}

/** A job's real tasks, with their marks and undo entries, which work only when they are told to. */
export async function world(job, options) {
  const t = await testJob(job, options)
  const { simulation } = t
  simulation.stop()
  // Its own tasks have left ledgers that know nothing of marks.
  const { stateTopic, partitions } = simulation.context.plan
  const { maxBatchBytes } = simulation.log.topics.get(stateTopic)
  simulation.log.topics.delete(stateTopic)
  simulation.log.create(stateTopic, partitions, maxBatchBytes)

  const engine = memoryEngine(simulation.log)
  const history = await openHistory(engine, job.name)
  const committer = new Committer(await engine.openProducer(), {}, noFigures())
  let tasks = []
  const kill = () => tasks.splice(0).forEach(({ task }) => task.close())

  async function work(index, units, commit = true) {
    const owned = tasks[index % partitions]
    engine.feed()
    const worked = owned.task.work(units)
    if (commit && owned.changed) await committer.commit([owned])
    return worked
  }

  async function start() {
    const rewinds = await readRewinds(history.control)
    const context = {
      ...simulation.context,
      rewinds,
      shared: new Map(),
      clock: Date.now,
      horizon: () => -Infinity,
    }
    const notes = { member: { memberId: 'test' }, restoreNotes: new RestoreNotes() }
    const options = { engine, context, ...notes, budget: Infinity, signal: new AbortController().signal }
    tasks = await Promise.all(history.tasks.map((task) => OwnedTask.open(task, new State(), options)))
    for (const task of history.tasks) await work(task, 1)
  }

  async function settle() {
    for (let worked = true; worked;) {
      worked = false
      for (const task of history.tasks) worked = (await work(task, 100)) || worked
    }
  }

  return { t, history, start, kill, work, settle }
}
