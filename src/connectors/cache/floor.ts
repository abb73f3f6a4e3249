import { NO_VERSION } from '../../records/row-label.js'
import type { Floor, StandingFloor } from './store.js'

/** Whether `next` is older news. After a delete the versions may start again, so nothing is older than one. */
export function isBelow(next: Floor, known: Floor): boolean {
  if (next.epoch !== known.epoch) return next.epoch < known.epoch
  return !known.gone && next.version !== NO_VERSION && next.version < known.version
}

/**
 * How a loaded value compares with the latest change. One that is `ahead` may be new, and about to be
 * invalidated, or date from before a rewind or a delete.
 */
export function standing(
  floor: StandingFloor | undefined,
  found: boolean,
  version: number,
): 'current' | 'behind' | 'ahead' | 'unknown' {
  if (!floor) return 'current'
  // Another row may have taken over the key of one that is gone.
  if (!found) return floor.gone ? 'unknown' : 'behind'
  if (version === NO_VERSION) return 'unknown'
  if (floor.gone) return floor.version !== NO_VERSION && version > floor.version ? 'ahead' : 'behind'
  if (floor.version === NO_VERSION) return 'unknown'
  return version === floor.version ? 'current' : version < floor.version ? 'behind' : 'ahead'
}

/** A database driver may give a version as a bigint or as digits. */
export function versionNumber(given: unknown): number {
  const digits = typeof given === 'bigint' || (typeof given === 'string' && /^\d+$/.test(given))
  const version = digits ? Number(given) : given
  return Number.isSafeInteger(version) && (version as number) >= 0 ? (version as number) : NO_VERSION
}
