import type { RedisClient } from '../../redis/connect.js'

export interface Group {
  readonly name: string
  readonly pending: number
  readonly 'last-delivered-id': string
  readonly 'entries-read': number | null
}

export async function groupsOf(redis: RedisClient, stream: string): Promise<Group[]> {
  return ((await redis.xinfo('GROUPS', stream)) as unknown[]).map(recordOf<Group>)
}

/** The first entry that the group has been given and has not acknowledged. */
export async function oldestPending(
  redis: RedisClient,
  stream: string,
  group: string,
): Promise<string | undefined> {
  const [first] = (await redis.xpending(stream, group, '-', '+', 1)) as [id: string][]
  return first?.[0]
}

export function isBefore(id: string, other: string): boolean {
  const rank = (text: string): bigint =>
    text.split('-').reduce((sum, part) => (sum << 64n) + BigInt(part), 0n)
  return rank(id) < rank(other)
}

/** From a reply in which names and values alternate. */
export function recordOf<T>(reply: unknown): T {
  const list = reply as unknown[]
  return Object.fromEntries(list.flatMap((name, at) => (at % 2 ? [] : [[name, list[at + 1]]]))) as T
}
