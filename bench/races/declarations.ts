import { avro } from 'weir-streams'
import { record } from '../operators/declarations.js'

export { ITEM, type Item } from '../operators/declarations.js'
export const COUNT = avro<{ count: number }>(record('Count', { count: 'long' }))

// java/Races.java has the same figures.
/** Amounts run from 1 to 100, so a quarter are above this. */
export const LARGE = 75
export const WINDOW_MS = 60_000

export const MANY_JOBS = 8

/** Both sides of a row read the topics under `shared`. Each run has its own jobs and other topics under `own`. */
export function namesUnder(shared: string, own: string) {
  return {
    events: `${shared}events`,
    refs: `${shared}refs`,
    live: `${own}live`,
    job: (name: string) => own + name,
    output: (job: string) => `${own}${job}.output`,
    table: (job: string) => `${own}${job}.rows`,
  }
}
