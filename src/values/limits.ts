import { BadRecord } from '../base/errors.js'

/** How deep arrays, maps and unions may nest in one value. */
export const MAX_DEPTH = 1000

/** How many items the arrays and maps of one value may hold in all. */
export const MAX_ITEMS = 5_000_000

/** For one string or `bytes`. */
export const MAX_STRING_BYTES = 64 * 2 ** 20

export function tooDeep(): BadRecord {
  return new BadRecord(`the value is nested more than ${MAX_DEPTH} levels deep, or contains itself`)
}
