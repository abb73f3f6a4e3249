import type { MonoTypeOperatorFunction } from 'rxjs'
import { WeirError } from '../../../base/errors.js'
import { badOption, parseDuration, wholeNumber, type Duration } from '../../../base/options.js'
import type { Job } from '../../../declarations/job.js'
import type { Message } from '../../../declarations/message.js'
import { redisUrl } from '../../redis/address.js'
import { inbound, type InboundOptions } from '../inbound.js'
import { checkText, ID_FIELD, outbound, shared, type OutboundOptions } from '../outbound.js'
import { ChannelSource } from './channel-source.js'
import { channelSender, streamSender, type Trimming } from './senders.js'
import { StreamSource } from './stream-source.js'

export type { Incoming } from '../inbound.js'

interface Server {
  /** Default: WEIR_REDIS. */
  readonly url?: string | undefined
}

interface Stream extends Server {
  readonly stream: string
  /** The field that holds the data. Default: `'value'`. */
  readonly field?: string
}

interface Channel extends Server {
  readonly channel: string
}

export interface FromStreamOptions<Value, Roles> extends Stream, InboundOptions<Value, Roles> {
  /** The consumer group, which the bridge has to itself. Default: the job's name. */
  readonly group?: string
  /** Where a group that the bridge creates begins. Default: `'oldest'`. */
  readonly start?: 'oldest' | 'new'
}

export interface ToStreamOptions<M> extends Stream, OutboundOptions<M> {
  /** Older entries are trimmed, once every group has acknowledged them. Default: `'24h'`. */
  readonly keep?: Duration
  /** In place of `keep`: about this many entries stay, whether or not the others have been read. */
  readonly maxLength?: number
}

/** Declares a job that publishes a stream's entries, exactly once and in order. Export it from a file in `jobs/`. */
export function fromRedisStream<Value, Roles>(options: FromStreamOptions<Value, Roles>): Job {
  const where = 'fromRedisStream()'
  const declared: Job = inbound(where, options, ['url', 'stream', 'field', 'group', 'start'], () => {
    return new StreamSource({ url, stream, group, field, start })
  })
  const { url, stream, group = declared.name, field = 'value', start = 'oldest' } = options
  for (const [option, text] of Object.entries({ stream, group, field }))
    checkText(`${option} of ${where}`, text)
  if (start !== 'oldest' && start !== 'new') throw badOption(`start of ${where}`, "'oldest' or 'new'", start)
  return declared
}

/** Declares a job that publishes a channel's messages, at most once: it misses those sent while it is away. */
export function fromRedisChannel<Value, Roles>(options: Channel & InboundOptions<Value, Roles>): Job {
  const intake = () => new ChannelSource(options.url, options.channel)
  const declared = inbound('fromRedisChannel()', options, ['url', 'channel'], intake)
  checkText('channel of fromRedisChannel()', options.channel)
  return declared
}

/** Adds each committed message to a stream, at least once and each key in order, and passes it on. */
export function toRedisStream<M extends Message>(
  options: ToStreamOptions<NoInfer<M>>,
): MonoTypeOperatorFunction<M> {
  return outbound('toRedisStream', options, ['url', 'stream', 'field', 'keep', 'maxLength'], () => {
    const { stream, field = 'value' } = options
    checkText('stream of toRedisStream()', stream)
    checkText('field of toRedisStream()', field)
    if (field === 'key' || field === ID_FIELD)
      throw badOption('field of toRedisStream()', `other than 'key' and '${ID_FIELD}'`, field)
    const settings = [redisUrl(options.url), stream, field, trimmingOf(options)] as const
    return shared(['stream', ...settings], () => streamSender(...settings))
  })
}

/** Publishes each committed message to those who listen to a channel just then, and passes it on. */
export function toRedisChannel<M extends Message>(
  options: Channel & OutboundOptions<NoInfer<M>>,
): MonoTypeOperatorFunction<M> {
  return outbound('toRedisChannel', options, ['url', 'channel'], () => {
    checkText('channel of toRedisChannel()', options.channel)
    const settings = [redisUrl(options.url), options.channel] as const
    return shared(['channel', ...settings], () => channelSender(...settings))
  })
}

function trimmingOf({ keep, maxLength }: Pick<ToStreamOptions<never>, 'keep' | 'maxLength'>): Trimming {
  if (maxLength === undefined) return { keepMs: parseDuration('keep of toRedisStream()', keep ?? '24h') }
  if (keep !== undefined) throw new WeirError('toRedisStream() trims by keep or by maxLength. Give only one.')
  return { maxLength: wholeNumber('maxLength of toRedisStream()', maxLength) }
}
