// A worker thread loads the project, and runs the tasks that the main thread gives it.
import { parentPort, workerData } from 'node:worker_threads'
import { Outage, WeirError } from '../base/errors.js'
import { running } from '../base/log.js'
import { openServices, type Services } from '../project/services.js'
import { loadSettings } from '../project/settings.js'
import type { Plan } from '../runtime/plan.js'
import { startTracing, tracing } from '../tracing/index.js'
import type { HostStatus } from './host-status.js'
import { createInbox } from './inbox.js'
import { JobHost, type Assignment } from './job-host.js'
import { loadRunnableJobs, summaryOf, type Discovery, type LoadedJob, type Selection } from './loaded-jobs.js'
import { planJob } from './planner.js'
import { NOWHERE, type LastWords, type Reply, type Request } from './thread.js'

/** The index of the job and the partition that is running, which the main thread can read while this one hangs. */
const whereabouts = workerData as Int32Array
const jobs = new Map<string, { loaded: LoadedJob; host: JobHost }>()
let services: Services | undefined

const api = {
  /** Adds to the jobs that it has, and returns them all. */
  async load(selection: Selection): Promise<Discovery> {
    const settings = await loadSettings()
    const opening = Promise.resolve(services ?? openServices(settings))
    opening.catch(() => {})
    await startTracing()
    const found = await loadRunnableJobs(settings, selection)
    services = await opening
    for (const loaded of found.jobs) {
      const [index, { name }] = [jobs.size, loaded.job]
      const working = (partition = NOWHERE): void => {
        whereabouts[0] = index
        whereabouts[1] = partition
        running.job = partition === NOWHERE ? undefined : name
      }
      if (!jobs.has(name)) jobs.set(name, { loaded, host: new JobHost(loaded, services, working) })
    }
    return { jobs: [...jobs.values()].map(({ loaded }) => summaryOf(loaded)), faults: found.faults }
  },
  async plan(name: string, createTopics: boolean): Promise<Plan> {
    const { job, topology, group } = jobs.get(name)!.loaded
    if (job.intake) await createInbox(services!.engine, job)
    return planJob(services!, job, topology, group, createTopics)
  },
  serve: (name: string, assignment: Assignment): Promise<void> => jobs.get(name)!.host.serve(assignment),
  suspend: (name: string, commit: boolean): Promise<void> => jobs.get(name)!.host.suspend(commit),
  release: (name: string, keep: readonly number[]): Promise<void> => jobs.get(name)!.host.release(keep),
  statuses: (): Map<string, HostStatus> =>
    new Map([...jobs].map(([name, { host }]) => [name, host.status()])),
  async close(): Promise<void> {
    await Promise.all([...jobs.values()].map(({ host }) => host.suspend(false)))
    await Promise.all([services?.close(), tracing?.flush()])
    // What a job has logged reaches the main thread's streams asynchronously.
    await Promise.all(
      [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
    )
  },
}

export type WorkerApi = typeof api

async function answer({ id, method, args }: Request): Promise<Reply> {
  try {
    return { id, result: await (api[method] as (...args: unknown[]) => unknown)(...args) }
  } catch (error) {
    const { message, stack } = error instanceof Error ? error : new Error(String(error))
    const kind = error instanceof Outage ? 'outage' : error instanceof WeirError ? 'expected' : 'unexpected'
    return { id, error: { message, stack, kind } }
  }
}

// This runs inside `process.exit`, so its stack shows who called that.
process.on('exit', () => {
  Error.stackTraceLimit = 100
  parentPort!.postMessage({ exitStack: new Error().stack ?? '' } satisfies LastWords)
})

parentPort!.on(
  'message',
  (request: Request) => void answer(request).then((reply) => parentPort!.postMessage(reply)),
)
