import { BadRecord } from './errors.js'

/** What an async callback went on to do would fall outside its message's transaction. */
export function refusePromise(result: unknown, what: string): void {
  if (!(result instanceof Promise)) return
  result.catch(() => {})
  throw new BadRecord(
    `${what} returned a promise. It must not be async: read with enrich(), and write with effect()`,
  )
}
