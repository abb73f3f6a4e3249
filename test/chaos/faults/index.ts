import { NETWORK } from './network.js'
import { RUNNERS } from './runners.js'
import { SERVICES } from './services.js'

export const FAULTS = { ...RUNNERS, ...NETWORK, ...SERVICES }

/** How often each is chosen, where that is not 6 times. Those that take long to mend are rarer. */
const WEIGHTS: Record<string, number> = {
  kill: 12,
  'delay-request': 14,
  'delay-reply': 14,
  'cut-request': 16,
  'cut-reply': 16,
  'drop-reply': 20,
  'late-request': 20,
  'state-full': 4,
  'state-deleted': 4,
  'state-corrupt': 4,
  join: 4,
  leave: 4,
  'kill-leader': 2,
  'kill-group-coordinator': 2,
  'kill-transaction-coordinator': 2,
  'kill-cluster': 1,
  compaction: 4,
  rewind: 4,
}

export function weightsOf(
  only: string[] = Object.keys(FAULTS),
  without: string[] = [],
): Record<string, number> {
  const unknown = [...only, ...without].find((name) => !(name in FAULTS))
  if (unknown)
    throw new Error(`There is no fault "${unknown}". There are: ${Object.keys(FAULTS).join(', ')}.`)
  const names = only.filter((name) => !without.includes(name))
  if (names.length === 0) throw new Error('No fault is left to choose from.')
  return Object.fromEntries(names.map((name) => [name, WEIGHTS[name] ?? 6]))
}
