import { partitionOf } from '../records/partitioner.js'

/** A window's row has the key `<key>@<ISO start>`, and is written by the task that owns `<key>`. */
const WINDOW_START = /@(?:\d{4}|[+-]\d{6})-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/

/** The key whose window a row's key names, or else that key itself. */
export function withoutWindow(key: string): string {
  return key.replace(WINDOW_START, '')
}

/** The partitions where Weir may have put a key's row. An ordinary key can look like a window's. */
export function homesOf(key: string, partitions: number): number[] {
  return [...new Set([withoutWindow(key), key].map((name) => partitionOf(name, partitions)))]
}
