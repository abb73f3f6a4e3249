import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { Outage } from '../../src/base/errors.js'
import { openConfluentRegistry } from '../../src/engines/confluent/registry.js'
import { conflictsOf } from '../../src/evolution/conflicts.js'
import { avroText } from '../../src/ports/registry.js'

const read = (path) => JSON.parse(readFileSync(`../shared/vectors/${path}`, 'utf8'))
const cases = read('apache-avro/compatibility-cases.json')

test("agrees with Apache's verdict on all 131 pairs", () => {
  expect(cases).toHaveLength(131)
  expect(
    cases.filter((one) => (conflictsOf(one.writer, one.reader).length === 0) !== one.compatible),
  ).toEqual([])
})

async function registryThat(answer) {
  const server = createServer((request, response) => {
    const [status, body] = answer(request)
    response.writeHead(status).end(JSON.stringify(body))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return openConfluentRegistry({ url: `http://127.0.0.1:${server.address().port}` })
}

test.each(read('schema-registry-api/error-codes.json'))("Confluent's $error_code, $meaning", async (row) => {
  const { error_code, http, meaning: message } = row
  const registry = await registryThat(() => [http, { error_code, message }])
  const error = await registry.register('a', avroText('"int"')).catch((error) => error)
  expect(error.name).toBe(http >= 500 ? Outage.name : 'WeirError')
  if (http === 409 || http === 422) expect(error.message).toContain(message)
  if (error_code === 40401) expect(await registry.versions('a')).toEqual([])
  if (error_code === 40403) expect(await registry.schemaById(1)).toBeUndefined()
  if (error_code === 40408) expect(await registry.ruleOf('a')).toBeUndefined()
})

test("calls only endpoints that Confluent's own client knows", async () => {
  const known = read('schema-registry-api/endpoints.json').map(
    ({ method, path }) => new RegExp(`^${method} ${path.replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`),
  )
  const calls = []
  const registry = await registryThat(({ method, url }) => {
    calls.push(`${method} ${url}`)
    return [200, { id: 1, version: 2, schema: '"int"', is_compatible: true }]
  })
  const schema = avroText('"int"')
  await Promise.all([registry.schemaById(1), registry.idOf('a', schema), registry.register('a', schema)])
  await Promise.all([registry.versions('a'), registry.ruleOf('a'), registry.setRule('a', 'FULL')])
  await registry.accepts('a', 1, schema)
  expect(calls).toHaveLength(8)
  expect(calls.filter((call) => !known.some((pattern) => pattern.test(call)))).toEqual([])
})
