// The entry of a worker thread. It loads the project, and runs the tasks that the main thread gives it.
import { parentPort, workerData } from 'node:worker_threads'
import { WeirError } from '../base/errors.js'
import { openServices, type Services } from '../project/services.js'
import { loadSettings } from '../project/settings.js'
import type { Plan } from '../runtime/plan.js'
import { createInbox } from './inbox.js'
import { JobHost, type Assignment, type HostStatus } from './job-host.js'
import { loadRunnableJobs, type LoadedJob } from './loaded-jobs.js'
import { planJob } from './planner.js'
import { NOWHERE, type Reply, type Request } from './thread.js'

export interface JobSummary {
  readonly name: string
  readonly group: string
  readonly timeoutMs: number
  readonly standby: boolean
}

/** The index of the job and the partition that is running, which the main thread can read while this one hangs. */
const whereabouts = workerData as Int32Array
const jobs = new Map<string, { loaded: LoadedJob; host: JobHost }>()
let services: Services | undefined

const api = {
  async load(names: readonly string[]): Promise<JobSummary[]> {
    const settings = await loadSettings()
    const opening = openServices(settings)
    opening.catch(() => {})
    const loadedJobs = await loadRunnableJobs(settings, names)
    services = await opening
    return loadedJobs.map((loaded, index) => {
      const working = (partition = NOWHERE): void => {
        whereabouts[0] = index
        whereabouts[1] = partition
      }
      const { job, group } = loaded
      jobs.set(job.name, { loaded, host: new JobHost(loaded, services!, working) })
      return { name: job.name, group, timeoutMs: job.timeoutMs, standby: job.standby }
    })
  },
  async plan(name: string, createTopics: boolean): Promise<Plan> {
    const { job, topology, group } = jobs.get(name)!.loaded
    if (job.intake) await createInbox(services!.engine, job)
    return planJob(services!, job, topology, group, createTopics)
  },
  serve: (name: string, assignment: Assignment): Promise<void> => jobs.get(name)!.host.serve(assignment),
  suspend: (name: string, commit: boolean): Promise<void> => jobs.get(name)!.host.suspend(commit),
  release: (name: string, keep: readonly number[]): Promise<void> => jobs.get(name)!.host.release(keep),
  status: (name: string): HostStatus => jobs.get(name)!.host.status(),
  ping: (): void => {},
  async close(): Promise<void> {
    await Promise.all([...jobs.values()].map(({ host }) => host.suspend(false)))
    await services?.close()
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
    return { id, error: { message, stack, expected: error instanceof WeirError } }
  }
}

parentPort!.on(
  'message',
  (request: Request) => void answer(request).then((reply) => parentPort!.postMessage(reply)),
)
