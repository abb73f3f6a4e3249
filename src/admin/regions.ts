import type { Job } from '../declarations/job.js'

type Named = Pick<Job, 'name' | 'perRegion'>

/** The regions in which a `perRegion` job has run. They are told from its topics, which outlast its groups. */
export function regionsOf(job: Named, jobs: readonly Named[], topics: readonly string[]): string[] {
  const owns = ({ name, perRegion }: Named, group: string): boolean =>
    perRegion ? group.startsWith(`${name}.`) : group === name
  return topics
    .flatMap((topic) => /^weir\.(.+)\.control$/.exec(topic)?.[1] ?? [])
    .filter((group) => owns(job, group))
    .filter((group) => !jobs.some((other) => other.name.length > job.name.length && owns(other, group)))
    .map((group) => group.slice(job.name.length + 1))
    .sort()
}
