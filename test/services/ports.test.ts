import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { freePorts } from './ports.js'
import { HOST } from './processes.js'

test('a port is not given twice, though nothing listens on it yet, nor while a server has it', async () => {
  const narrow = { least: 11_000, beyond: 11_024 }
  const server = createServer().listen(narrow.least, HOST)
  onTestFinished(() => server.close())
  await once(server, 'listening')
  const given = await Promise.all([freePorts(10, narrow), freePorts(10, narrow)])
  expect(new Set([narrow.least, ...given.flat()]).size).toBe(21)
})
