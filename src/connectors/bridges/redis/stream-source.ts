import { hash } from 'node:crypto'
import { Fatal, Outage } from '../../../base/errors.js'
import { log } from '../../../base/log.js'
import { MOST_BYTES, MOST_ENTRIES, type Entry, type Source } from '../../../declarations/intake.js'
import { RedisLink, type RedisClient } from '../../redis/connect.js'
import { ID_FIELD } from '../outbound.js'
import { groupsOf, isBefore, oldestPending, recordOf } from './groups.js'

const CONSUMER = 'weir'
const BLOCK_MS = 1000
const FIRST_COUNT = 16
const NO_DATA = Buffer.alloc(0)

export interface StreamSettings {
  readonly url: string | undefined
  readonly stream: string
  readonly group: string
  readonly field: string
  readonly start: 'oldest' | 'new'
}

type RawEntry = [id: Buffer, fields: Buffer[]]

/** Reads a stream as the only consumer of a group. What is pending in the group comes before anything new. */
export class StreamSource implements Source {
  private readonly link: RedisLink
  private joined = false
  private drained = false
  private count = FIRST_COUNT
  private unacknowledged: string[] = []

  constructor(private readonly settings: StreamSettings) {
    this.link = new RedisLink({ url: settings.url, timeoutMs: 10_000 + BLOCK_MS })
  }

  async read(): Promise<Entry[]> {
    const raw = await this.link.use(async (redis) => {
      try {
        if (!this.joined) await this.join(redis)
        return await this.oldest(redis)
      } catch (error) {
        if (!/^(NOGROUP|UNBLOCKED|ERR no such key)/.test((error as Error).message)) throw error
        throw new Outage(`The stream ${this.settings.stream} or its group has gone, and is made again.`)
      }
    })
    this.drained = raw.length === 0
    this.unacknowledged = raw.map(([id]) => id.toString())
    const bytes = raw.reduce((sum, [, fields]) => fields.reduce((sum, { length }) => sum + length, sum), 1)
    // Redis limits a reply by count alone.
    if (raw.length > 0)
      this.count = Math.min(Math.ceil((MOST_BYTES * raw.length) / bytes), this.count * 4, MOST_ENTRIES)
    return raw.map(([, fields], at) => this.entryOf(this.unacknowledged[at]!, fields))
  }

  async acknowledge(): Promise<void> {
    const { stream, group } = this.settings
    await this.link.use((redis) => redis.xack(stream, group, ...this.unacknowledged))
  }

  close(): Promise<void> {
    return Promise.resolve(this.link.close())
  }

  private async join(redis: RedisClient): Promise<void> {
    const { stream, group, start } = this.settings
    await redis
      .xgroup('CREATE', stream, group, start === 'new' ? '$' : '0', 'MKSTREAM')
      .catch((error: Error) => {
        if (!error.message.startsWith('BUSYGROUP')) throw error
      })
    const read = (await groupsOf(redis, stream)).find(({ name }) => name === group)?.['entries-read']
    const info = recordOf<{ length: number; 'entries-added': number }>(await redis.xinfo('STREAM', stream))
    const missed = info['entries-added'] - info.length - (read ?? Infinity)
    if (missed > 0)
      log.warn(`At least ${missed} entries were removed from ${stream} before ${group} read them.`)
    this.joined = true
  }

  private async oldest(redis: RedisClient): Promise<RawEntry[]> {
    const { stream, group } = this.settings
    for (;;) {
      const wait = this.drained ? ['BLOCK', BLOCK_MS] : []
      const request = ['GROUP', group, CONSUMER, 'COUNT', this.count, ...wait, 'STREAMS', stream, '>']
      const behind = (await oldestPending(redis, stream, group)) !== undefined
      const fresh = behind ? [] : entriesIn(await redis.callBuffer('xreadgroup', request))
      // A former owner that has yet to notice may have been given the entries before these.
      const pending = await oldestPending(redis, stream, group)
      if (pending === undefined || (fresh[0] && !isBefore(pending, fresh[0][0].toString()))) return fresh
      const claimed = await this.claim(redis)
      if (claimed.length > 0) return claimed
    }
  }

  private async claim(redis: RedisClient): Promise<RawEntry[]> {
    const { stream, group } = this.settings
    const reply = await redis.callBuffer('xautoclaim', [
      stream,
      group,
      CONSUMER,
      0,
      '0-0',
      'COUNT',
      this.count,
    ])
    const [, entries, deleted] = reply as [next: Buffer, RawEntry[], Buffer[]?]
    if (!deleted) throw new Fatal('A bridge from a stream needs Redis 7 or later. Upgrade the server.')
    if (deleted.length > 0) {
      log.warn(
        `${deleted.length} entries of ${stream}, from ${String(deleted[0])}, were removed while they were pending. ` +
          'Unless they had been committed they are lost: trim the stream less.',
      )
    }
    return entries
  }

  private entryOf(streamId: string, raw: readonly Buffer[]): Entry {
    const { stream, field } = this.settings
    const fields: Entry['fields'][number][] = []
    let data: Buffer | undefined, key: string | undefined, id: string | undefined
    for (let at = 0; at < raw.length; at += 2) {
      const [name, value] = [raw[at]!.toString(), raw[at + 1]!]
      if (name === field && !data) data = value
      else if (name === ID_FIELD) id = value.toString()
      else fields.push({ name, value })
      if (name === 'key' && field !== 'key') key = value.toString()
    }
    // A stream that is made anew, or a replica that takes over, can give an old id to another entry.
    id ||= `${streamId}#${hash('sha256', Buffer.concat([Buffer.from(stream), ...raw]), 'base64url').slice(0, 11)}`
    return { id, key: key || null, data: data ?? NO_DATA, fields }
  }
}

/** The reply names the stream, in a list or (under RESP3) a map. */
function entriesIn(reply: unknown): RawEntry[] {
  if (reply === null) return []
  const [first, second] = reply as [[Buffer, RawEntry[]], RawEntry[]?]
  return second ?? first[1]
}
