import type { ChainableCommander } from 'ioredis'
import { RedisLink, type RedisClient } from '../../redis/connect.js'
import { batched, ID_FIELD, SILENCE_MS, type Send } from '../outbound.js'
import { groupsOf, isBefore, oldestPending } from './groups.js'

const TRIM_EVERY_MS = 1000

export type Trimming = { readonly keepMs: number } | { readonly maxLength: number }

export function streamSender(url: string | undefined, stream: string, field: string, trim: Trimming): Send {
  const link = new RedisLink({ url, timeoutMs: SILENCE_MS })
  let nextTrim = 0
  return batched((batch) =>
    link.use(async (redis) => {
      let limit = 'maxLength' in trim ? ['MAXLEN', '~', trim.maxLength] : []
      if ('keepMs' in trim && Date.now() >= nextTrim) {
        nextTrim = Date.now() + TRIM_EVERY_MS
        const floor = await oldestNeeded(redis, stream, `${Math.max(0, Date.now() - trim.keepMs)}-0`)
        // By default one call removes at most 10,000, and more may have come since the last.
        limit = ['MINID', '~', floor, 'LIMIT', 1_000_000]
      }
      const pipeline = redis.pipeline()
      for (const [at, { id, key, data }] of batch.entries()) {
        const trimming = at === batch.length - 1 ? limit : []
        pipeline.xadd(stream, ...trimming, '*', ID_FIELD, id, 'key', key, field, data)
      }
      await allOf(pipeline)
    }),
  )
}

export function channelSender(url: string | undefined, channel: string): Send {
  const link = new RedisLink({ url, timeoutMs: SILENCE_MS })
  return batched((batch) =>
    link.use((redis) => {
      const pipeline = redis.pipeline()
      for (const { data } of batch) pipeline[redis.isCluster ? 'spublish' : 'publish'](channel, data)
      return allOf(pipeline)
    }),
  )
}

/** `floor`, or an earlier id if a group has yet to read or acknowledge from there on. */
async function oldestNeeded(redis: RedisClient, stream: string, floor: string): Promise<string> {
  const groups = (await redis.exists(stream)) ? await groupsOf(redis, stream) : []
  for (const group of groups) {
    const needed = (await oldestPending(redis, stream, group.name)) ?? group['last-delivered-id']
    // Entries may have been delivered since the groups were listed.
    for (const id of [needed, group['last-delivered-id']]) if (isBefore(id, floor)) floor = id
  }
  return floor
}

async function allOf(pipeline: ChainableCommander): Promise<void> {
  for (const [error] of (await pipeline.exec()) ?? []) if (error) throw error
}
