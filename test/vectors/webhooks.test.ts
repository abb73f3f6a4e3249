import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { keysOf, signature } from '../../src/connectors/webhook/signature.js'

test("gives Standard Webhooks' published signature", () => {
  const vector = JSON.parse(readFileSync('../shared/vectors/standard-webhooks/signature.json', 'utf8'))
  const [key] = keysOf('secret', vector.secret)
  expect(signature(key, vector.id, String(vector.timestamp), vector.payload)).toBe(vector.signature)
})
