import { Outage } from '../base/errors.js'

/** A smaller step back only makes something that much late. */
const TOLERANCE_MS = 1000

/**
 * Returns a function that throws once the clock has been set back. Times in memory, such as those of the next
 * commit or retry, would then lie far ahead, and the horizon would vouch for input that has yet to come.
 */
export function watchClock(): () => void {
  const offset = (): number => Date.now() - performance.now()
  let highest = offset()
  return () => {
    const now = offset()
    if (now < highest - TOLERANCE_MS)
      throw new Outage(`This machine's clock was set back by ${Math.round((highest - now) / 1000)} s.`)
    highest = Math.max(highest, now)
  }
}
