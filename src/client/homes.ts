import { partitionOf } from '../records/partitioner.js'

/** A window's row has the key `<key>@<ISO start>`, and is written by the task that owns `<key>`. */
const WINDOW_START = /@(?:\d{4}|[+-]\d{6})-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/

/** The partitions where Weir may have put a key's row. An ordinary key can look like a window's. */
export function homesOf(key: string, partitions: number): number[] {
  return [...new Set([key.replace(WINDOW_START, ''), key].map((name) => partitionOf(name, partitions)))]
}
