import { stringify } from 'lossless-json'
import type { MonoTypeOperatorFunction } from 'rxjs'
import { WeirError } from '../../base/errors.js'
import { checkFunction, checkOptions } from '../../base/options.js'
import type { Message } from '../../declarations/message.js'
import { effect, type EffectCall, type EffectOptions } from '../../index.js'
import { DeliveryFailure, Endpoint } from './endpoint.js'
import { bearer, fixedHeaders, headerText, idText, type TokenProvider } from './headers.js'
import { keysOf, signature, type Secrets } from './signature.js'
import { traceHeaders } from './trace-headers.js'

export interface WebhookOptions<M> extends Pick<
  EffectOptions,
  'concurrency' | 'rate' | 'timeout' | 'retry' | 'name'
> {
  readonly url: string | URL | undefined
  /** Each request is signed with each secret. `null` sends it unsigned. */
  readonly secret?: Secrets | null | undefined
  /** Gives a bearer token, for each try. It should keep one until it expires. */
  readonly token?: TokenProvider
  /** What to send, as JSON. Default: the message's value. `undefined` sends nothing. */
  readonly body?: (message: M) => unknown
  readonly headers?: Readonly<Record<string, string>>
}

const OPTIONS = [
  'url',
  'secret',
  'token',
  'body',
  'headers',
  'concurrency',
  'rate',
  'timeout',
  'retry',
  'name',
]

/** POSTs each message once it is committed, at least once and each key in order, and then passes it on. */
export function webhook<M extends Message>(options: WebhookOptions<M>): MonoTypeOperatorFunction<M> {
  // Checked here, as `checkOptions` would show what may be a URL with a secret in it.
  if (typeof options !== 'object') throw new WeirError('webhook() takes an object: { url, secret }.')
  checkOptions('webhook()', options, OPTIONS)
  const { url, secret, token, body = ({ value }: M) => value, headers, retry, ...limits } = options
  const endpoint = new Endpoint(url)
  const unsigned = secret === null || (token !== undefined && !('secret' in options))
  const keys = unsigned ? [] : keysOf('secret of webhook()', secret)
  const { basicAuth } = endpoint
  const fixed = fixedHeaders({ ...(basicAuth && { authorization: basicAuth }), ...headers })
  checkFunction('body of webhook()', body)
  if (token !== undefined && typeof token !== 'function')
    throw new WeirError('token of webhook() must be a function that gives the token.')
  if (token && fixed.includes('authorization'))
    throw new WeirError('webhook() has a token, and credentials in its url or headers too. Give only one.')

  async function deliver(message: M, call: EffectCall): Promise<void> {
    let payload = body(message)
    if (payload instanceof Promise) payload = await payload
    if (payload === undefined) return
    const json = stringify(payload, asJson) ?? 'null'
    const authorization = token && (await bearer(token, call.signal))
    const id = idText(call.eventId)
    const timestamp = String(Math.floor(Date.now() / 1000))
    const sent = [...fixed, 'webhook-id', id, 'webhook-timestamp', timestamp]
    sent.push('weir-topic', headerText(message.topic), 'weir-key', headerText(message.key))
    sent.push('weir-sequence', String(call.sequence), ...traceHeaders())
    if (keys.length > 0)
      sent.push('webhook-signature', keys.map((key) => signature(key, id, timestamp, json)).join(' '))
    if (authorization) sent.push('authorization', authorization)
    await endpoint.post(sent, json, call)
  }

  return effect(deliver, {
    name: 'webhook',
    concurrency: 64,
    timeout: '15s',
    ...limits,
    retry: { attempts: 10, delay: '500ms', ...retry },
    adaptive: true,
    mayBeOutage,
  })
}

/** What JSON has no form for, and would otherwise drop. A bigint is written in full. */
function asJson(_: string, value: unknown): unknown {
  if (typeof value !== 'object')
    return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64')
  return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value
}

function mayBeOutage(error: unknown): boolean {
  return error instanceof DeliveryFailure
    ? error.mayBeOutage
    : (error as Error | null)?.name === 'TimeoutError'
}
