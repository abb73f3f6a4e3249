import { log } from '../base/log.js'
import { reading, type Reached } from '../ports/read-range.js'

const EVERY_MS = 2000

/** Says on standard error how far the work has read, once it has been reading for a while. */
export async function withProgress<T>(work: () => Promise<T>): Promise<T> {
  let shownAt: number | undefined
  const show = (message: unknown): void => {
    const { topic, partition, offset, end } = message as Reached
    const now = performance.now()
    if (now - (shownAt ??= now) < EVERY_MS || offset >= end || end === Infinity) return
    shownAt = now
    const [at, of] = [offset, end].map((count) => count.toLocaleString('en'))
    log.info(`Reading ${topic} partition ${partition}: at offset ${at} of ${of}.`)
  }
  reading.subscribe(show)
  return work().finally(() => reading.unsubscribe(show))
}
