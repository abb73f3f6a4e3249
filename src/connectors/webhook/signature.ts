// Standard Webhooks' symmetric scheme: https://www.standardwebhooks.com
import { createHmac, createSecretKey, timingSafeEqual, type KeyObject } from 'node:crypto'
import { WeirError } from '../../base/errors.js'
import { checkOptions, parseDuration, type Duration } from '../../base/options.js'

/** One secret, or during a rotation several: as a list, or in one text with commas or spaces between them. */
export type Secrets = string | readonly string[]

export interface VerifyOptions {
  /** How far the request's timestamp may be from now. Default: `'5m'`. */
  readonly tolerance?: Duration
}

export class InvalidSignature extends WeirError {
  override readonly name = 'InvalidSignature'
}

type HeaderSource = Headers | Readonly<Record<string, string | readonly string[] | undefined>>

/** Its errors never show the secret. */
export function keysOf(where: string, secrets: unknown): KeyObject[] {
  const texts = [secrets]
    .flat()
    .flatMap((secret) => (typeof secret === 'string' ? secret.trim().split(/[\s,]+/) : ['']))
  return (texts.length > 0 ? texts : ['']).map((text) => {
    const base64 = /^(?:whsec_)?([A-Za-z0-9+/]{4,}={0,2})$/.exec(text)?.[1]
    if (base64) return createSecretKey(Buffer.from(base64, 'base64'))
    throw new WeirError(
      `${where} ${text ? 'is not whsec_ followed by base64' : 'is empty or not set'}. ` +
        'Make one with: echo "whsec_$(openssl rand -base64 32)"',
    )
  })
}

export function signature(key: KeyObject, id: string, timestamp: string, body: string | Uint8Array): string {
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64')}`
}

/** For a receiver: gives the request's JSON, or throws `InvalidSignature`. `body` must be as it arrived. */
export function verify(
  body: string | Uint8Array,
  headers: HeaderSource,
  secret: Secrets | undefined,
  options: VerifyOptions = {},
): unknown {
  checkOptions('verify()', options, ['tolerance'])
  const toleranceMs = parseDuration('tolerance of verify()', options.tolerance ?? '5m')
  const keys = keysOf('The secret of verify()', secret)
  if (typeof body !== 'string' && !(body instanceof Uint8Array))
    throw new WeirError(
      "verify() takes the request's body as text or bytes, before any JSON parser has read it.",
    )

  const [id, timestamp] = [header(headers, 'webhook-id'), header(headers, 'webhook-timestamp')]
  const given = header(headers, 'webhook-signature')
    .split(' ')
    .map((text) => Buffer.from(text))
  if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() - Number(timestamp) * 1000) > toleranceMs)
    throw new InvalidSignature(
      `The request's webhook-timestamp is not within ${toleranceMs / 1000} s of now.`,
    )
  const signedWith = (key: KeyObject): boolean => {
    const expected = Buffer.from(signature(key, id, timestamp, body))
    return given.some((one) => one.length === expected.length && timingSafeEqual(one, expected))
  }
  if (!keys.some(signedWith))
    throw new InvalidSignature(
      'No signature matches. The secret differs, or the body was changed on its way.',
    )
  return JSON.parse(Buffer.from(body).toString())
}

function header(headers: HeaderSource, name: string): string {
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers)
  const value = entries.find(([given]) => given.toLowerCase() === name)?.[1]
  if (!value) throw new InvalidSignature(`The request has no ${name} header.`)
  return [value].flat().join(' ')
}
