import { isDeepStrictEqual } from 'node:util'
import type { MonoTypeOperatorFunction } from 'rxjs'
import { stringifyJson } from '../../avro/json-text.js'
import { refusePromise } from '../../base/callbacks.js'
import { BadRecord, messageOf, Outage } from '../../base/errors.js'
import { badOption, checkFunction, checkOptions } from '../../base/options.js'
import type { Message } from '../../declarations/message.js'
import { effect, type EffectOptions } from '../../index.js'

/** The field or attribute that carries a message's idempotency key, by which a bridge in drops repeats. */
export const ID_FIELD = 'weir-id'
/** How long a service may stay silent. The effect waits longer, so that silence counts as an outage. */
export const SILENCE_MS = 10_000

const EFFECT_OPTIONS = ['name', 'concurrency', 'rate'] as const

export interface OutboundOptions<M> extends Pick<EffectOptions, (typeof EFFECT_OPTIONS)[number]> {
  /** What to send: text and bytes as they are, anything else as JSON. Default: the value, as JSON. */
  readonly body?: (message: M) => unknown
}

export interface Outgoing {
  readonly id: string
  readonly key: string
  readonly data: string | Buffer
}

/** `send` throws a `BadRecord` if the message is to blame. After any other error it is tried for as long as it takes. */
export type Send = (outgoing: Outgoing) => Promise<unknown>

/** An effect that sends each message. `own` are the connector's options, which are known good for `connect`. */
export function outbound<M extends Message>(
  kind: string,
  options: OutboundOptions<M>,
  own: readonly string[],
  connect: () => Send,
): MonoTypeOperatorFunction<M> {
  checkOptions(`${kind}()`, options, [...own, 'body', ...EFFECT_OPTIONS])
  const { body, name = kind, concurrency = 512, rate = Infinity } = options
  if (body !== undefined) checkFunction(`body of ${kind}()`, body)
  const send = connect()
  return effect<M>(
    (message, { idempotencyKey }) => {
      const data = body ? dataOf(body(message)) : stringifyJson(message.value)
      return send({ id: idempotencyKey, key: message.key, data }).catch((error: unknown) => {
        throw error instanceof BadRecord ? error : new Outage(messageOf(error))
      })
    },
    { name, concurrency, rate, timeout: '2m', retry: { attempts: 2 } },
  )
}

function dataOf(body: unknown): string | Buffer {
  refusePromise(body, 'the result of body')
  if (body === undefined) throw new BadRecord('body gave nothing. To leave a message out, filter() it first')
  if (body instanceof Uint8Array) return Buffer.from(body)
  return typeof body === 'string' ? body : stringifyJson(body)
}

export function checkText(where: string, value: unknown): void {
  if (typeof value !== 'string' || value === '') throw badOption(where, 'a name', value)
}

/** A request's worth. */
const [MOST_MESSAGES, MOST_LENGTH] = [1000, 2 ** 20]

/** Gathers the messages of one turn of the event loop into one call, which succeeds or fails for them all. */
export function batched(sendAll: (batch: readonly Outgoing[]) => Promise<unknown>): Send {
  let open: { batch: Outgoing[]; length: number; sent: Promise<unknown> } | undefined
  return (outgoing) => {
    const length = outgoing.data.length + outgoing.key.length
    if (!open || open.batch.length === MOST_MESSAGES || open.length + length > MOST_LENGTH) {
      const batch: Outgoing[] = []
      const sent = new Promise(setImmediate).then(() => {
        if (open?.batch === batch) open = undefined
        return sendAll(batch)
      })
      open = { batch, length: 0, sent }
    }
    open.batch.push(outgoing)
    open.length += length
    return open.sent
  }
}

const senders: { settings: readonly unknown[]; send: Send }[] = []

/** `run` is called for each task. Those of a thread share a connection, and so their batches. */
export function shared(settings: readonly unknown[], create: () => Send): Send {
  const known = senders.find((sender) => isDeepStrictEqual(sender.settings, settings))
  if (!known) senders.push({ settings, send: create() })
  return (known ?? senders.at(-1)!).send
}
