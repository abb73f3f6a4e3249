import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { expectedRows, orderEvents, scrambled, seeded } from '../../../scripts/orders.js'
import { exampleProject } from '../../runner/scenarios.js'
import { startKafka } from '../../services/index.js'
import { eventually } from '../../support/connection.js'

test('a job waits out the loss of its only broker, with work in flight', async () => {
  // Kafka 4.4 can leave out a transaction's markers if it times it out while it is still starting.
  const kafka = await startKafka({
    properties: { 'transaction.abort.timed.out.transaction.cleanup.interval.ms': 600_000 },
  })
  vi.stubEnv('WEIR_BROKERS', kafka.brokers.join())
  onTestFinished(() => kafka.stop().finally(vi.unstubAllEnvs))
  const project = await exampleProject({ kafka: true })
  // Slow enough that the broker dies in the middle.
  project.edit('jobs/order-status.ts', (text) =>
    text.replace(
      'order_id: key,',
      `order_id: Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5) && key,`,
    ),
  )
  const random = seeded(1)
  const events = orderEvents(3000, random)
  await project.send(scrambled(events, random))
  const runner = project.start(['run', '--until-idle', '--threads', '2'])
  await eventually(async () => expect((await project.progress('order-status')).done).toBeGreaterThan(0))
  // For the same reason, the broker gets to write the markers of commits that it has accepted.
  runner.child.kill('SIGSTOP')
  await sleep(500)
  await kafka.nodes[0].kill()
  runner.child.kill('SIGCONT')
  // Longer than a call is retried, a session lasts or a transaction may stay open.
  await sleep(12_000)
  await kafka.nodes[0].restart()

  expect(await runner.done).toMatchObject({ code: 0 })
  expect(await project.rows('order-status')).toEqual(expectedRows(events))
})

test('an outage of the registry pauses the job, and dead-letters nothing', async () => {
  const registry = new URL(process.env.WEIR_REGISTRY)
  const sockets = []
  let down = false
  const proxy = createServer((client) => {
    if (down) return client.destroy()
    const upstream = connect(Number(registry.port), registry.hostname)
    for (const socket of [client, upstream]) sockets.push(socket.on('error', () => {}))
    client.pipe(upstream).pipe(client)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  const project = await exampleProject({ kafka: true })
  const WEIR_REGISTRY = registry.href.replace(registry.host, `127.0.0.1:${proxy.address().port}`)
  const runner = project.start(['run', '--json'], { env: { WEIR_REGISTRY } })
  await eventually(() => expect(runner.output.stderr).toMatch(/running 6/))

  down = true
  for (const socket of sockets) socket.destroy()
  const events = orderEvents(50, seeded(2))
  await project.send(events)
  await eventually(() => expect(runner.output.stderr).toMatch(/is paused/))
  await sleep(1500)
  down = false
  await eventually(async () => expect(await project.rows('order-status')).toEqual(expectedRows(events)))
  expect((await runner.stop()).lines).toMatchObject([{ deadLettered: 0 }])
})
