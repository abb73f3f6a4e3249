import { WeirError } from '../base/errors.js'
import { parseTime } from '../base/time.js'

/** `--since` and `--until`, in milliseconds since 1970. */
export function periodOf(flags: { readonly since?: string; readonly until?: string }): {
  since: number | undefined
  until: number | undefined
} {
  const now = Date.now()
  const [since, until] = (['since', 'until'] as const).map((flag) =>
    flags[flag] === undefined ? undefined : parseTime(`--${flag}`, flags[flag], now),
  )
  if ((since ?? -Infinity) >= (until ?? Infinity))
    throw new WeirError('--since must be earlier than --until, as in --since 2h --until 1h.')
  return { since, until }
}
