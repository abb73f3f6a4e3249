import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { isChannel, type Channel } from '../declarations/topic.js'
import { outputsOf } from '../runtime/topology.js'
import { loadJobs, type JobFile } from './jobs.js'
import { importFile, modulesIn } from './modules.js'
import { loadSettings, type Settings } from './settings.js'
import { refreshTypes } from './types.js'

/** What the current folder declares, for commands that run no job. */
export interface Project {
  readonly settings: Settings
  readonly jobs: readonly JobFile[]
  readonly channels: readonly Channel[]
  /** Each one that a file in `schemas/` exports, even if two have one name. */
  readonly exported: readonly Channel[]
  channel(name: string): Channel
  /** The job that writes a table. */
  ownerOf(table: Channel): string | undefined
}

export async function loadProject({ everyJob = false } = {}): Promise<Project> {
  refreshTypes()
  const settings = await loadSettings()
  const declared: unknown[] = []
  for (const file of modulesIn('schemas')) declared.push(...Object.values(await importFile(file)))
  const exported = declared.filter(isChannel)

  // A job with a mistake in it should not keep anyone from looking at the data.
  const jobs = await loadJobs(everyJob ? undefined : (error) => log.warn(messageOf(error)))
  const owners = new Map<string, string>()
  for (const { job } of jobs) {
    const { tables, topics, subjects } = outputsOf(job)
    declared.push(...Object.values(job.from), ...tables, ...topics, ...subjects)
    for (const table of tables) owners.set(table.name, job.name)
  }

  const channels = new Map<string, Channel>()
  for (const channel of declared.filter(isChannel)) {
    if (!channels.has(channel.name)) channels.set(channel.name, channel)
  }
  return {
    settings,
    jobs,
    channels: [...channels.values()],
    exported,
    ownerOf: (table) => owners.get(table.name),
    channel(name) {
      const channel = channels.get(name)
      if (channel) return channel
      const known = channels.size
        ? `It declares: ${[...channels.keys()].join(', ')}.`
        : "Run weir in your project's folder, and declare it in schemas/topics.ts."
      throw new WeirError(`This project has no topic or table "${name}". ${known}`)
    },
  }
}
