import { WeirError } from '../../base/errors.js'
import type { Job } from '../../declarations/job.js'
import type { Channel, Table } from '../../declarations/topic.js'
import { errorIn } from '../../project/modules.js'
import type { Project } from '../../project/project.js'
import { inertServices } from '../../runtime/dry-run.js'
import { inject } from '../../runtime/inject.js'
import { topologyOf } from '../../runtime/topology.js'

export interface Declared {
  /** One for each name, with what any of its declarations says. */
  readonly channels: ReadonlyMap<string, Channel>
  readonly jobs: readonly { readonly job: Job; readonly tables: readonly Table[] }[]
}

/** The project's topics and tables, and the tables that each job writes. */
export async function declaredIn(project: Project): Promise<Declared> {
  const channels = new Map<string, Channel>()
  const add = (channel: Channel): void =>
    void channels.set(channel.name, merged(channel, channels.get(channel.name)))
  project.exported.forEach(add)
  const jobs = []
  for (const { job, file } of project.jobs) {
    // Real services are started only for a job that cannot be built without them.
    const { tables, topics } = await topologyOf(job, inertServices(job))
      .catch(async () => topologyOf(job, await inject(job.inject, project.settings.container)))
      .catch((error: unknown) => Promise.reject(errorIn(file, error)))
    for (const channel of [...Object.values(job.from), ...tables, ...topics]) add(channel)
    jobs.push({ job, tables })
  }
  return { channels, jobs }
}

/** A table's topic may be declared as a plain topic too, to read its changes. */
function merged(one: Channel, other = one): Channel {
  const agreed = (field: 'partitions' | 'retentionMs', option: string): number | undefined => {
    const [a, b] = [one[field], other[field]]
    if (a === undefined || b === undefined || a === b) return a ?? b
    throw new WeirError(
      `${one.name} is declared twice, with different ${option}. Declare it once, and import it.`,
    )
  }
  return {
    ...(one.kind === 'table' ? one : other),
    partitions: agreed('partitions', 'partitions'),
    retentionMs: agreed('retentionMs', 'retention'),
  }
}
