import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { InvalidSignature, verify } from 'weir-streams/webhook'
import { SECRET } from './receiver.js'

const OTHER = `whsec_${Buffer.from('another secret, also for tests').toString('base64')}`
const body = '{"name":"Zoë"}'
const signed = (at = new Date()) => ({
  'Webhook-Id': 'a',
  'Webhook-Timestamp': String(Math.floor(at.getTime() / 1000)),
  'Webhook-Signature': `v1a,unknown ${new Webhook(SECRET).sign('a', at, body)}`,
})

test("takes what the standard's own library signs, in any form of body, headers and secrets", () => {
  for (const secret of [SECRET, ` ${SECRET}\r\n`, SECRET.slice(6), [OTHER, SECRET], `${OTHER}, ${SECRET}`]) {
    expect(verify(body, signed(), secret)).toEqual({ name: 'Zoë' })
    expect(verify(Buffer.from(body), new Headers(signed()), secret)).toEqual({ name: 'Zoë' })
  }
})

test.each([
  ['another body', () => verify(`${body} `, signed(), SECRET), /No signature matches/],
  ['another id', () => verify(body, { ...signed(), 'Webhook-Id': 'b' }, SECRET), /No signature matches/],
  ['another secret', () => verify(body, signed(), OTHER), /No signature matches/],
  [
    'a short signature',
    () => verify(body, { ...signed(), 'Webhook-Signature': 'v1,' }, SECRET),
    /No signature/,
  ],
  ['an old request', () => verify(body, signed(new Date(Date.now() - 310_000)), SECRET), /within 300 s/],
  ['one from the future', () => verify(body, signed(new Date(Date.now() + 310_000)), SECRET), /within 300 s/],
  ['no headers', () => verify(body, {}, SECRET), /no webhook-id header/],
])('refuses %s', (_, check, message) => {
  expect(check).toThrow(InvalidSignature)
  expect(check).toThrow(message)
})

test('a missing secret or a parsed body is a mistake of the receiver, and is named', () => {
  for (const secret of [undefined, '', [], 'whsec_'])
    expect(() => verify(body, signed(), secret)).toThrow(/The secret/)
  expect(() => verify(JSON.parse(body), signed(), SECRET)).toThrow(/before any JSON parser/)
})
