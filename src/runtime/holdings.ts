import type { Parked } from '../operators/step.js'
import type { Workspace } from './workspace.js'

/** Where the parts of one task say what they hold, for its reports. */
export interface Holdings {
  /** One for each operator that parks. */
  readonly parked: (() => Parked)[]
  /** The serials of the messages that wait for a retry. */
  readonly retrying: Set<number>
}

const HOLDINGS = new WeakMap<Workspace, Holdings>()

export function holdingsOf(workspace: Workspace): Holdings {
  if (!HOLDINGS.has(workspace)) HOLDINGS.set(workspace, { parked: [], retrying: new Set() })
  return HOLDINGS.get(workspace)!
}
