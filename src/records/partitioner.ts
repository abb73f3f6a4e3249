const MULTIPLIER = 0x5bd1e995

/** The hash behind the Java client's default partitioner, as a signed 32-bit number. */
export function murmur2(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let hash = 0x9747b28c ^ (end - start)
  let at = start
  for (; at + 4 <= end; at += 4) {
    let word = bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24)
    word = Math.imul(word, MULTIPLIER)
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER)
  }
  if (at < end) {
    for (let shift = 0; at < end; shift += 8) hash ^= bytes[at++]! << shift
    hash = Math.imul(hash, MULTIPLIER)
  }
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER)
  return hash ^ (hash >>> 15)
}

export function partitionOfHash(hash: number, partitions: number): number {
  return (hash & 0x7fffffff) % partitions
}

/** The partition to which Java's producer sends this key. */
export function partitionOf(key: string | Uint8Array, partitions: number): number {
  return partitionOfHash(murmur2(typeof key === 'string' ? Buffer.from(key) : key), partitions)
}
