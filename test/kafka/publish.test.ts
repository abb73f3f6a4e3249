import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { order } from '../cli/data.js'
import { jsonLines, makeProject, ROOT } from '../support/project.js'
import { API, startProxy } from './engine/proxy.js'

/** Three transactions of 42, 42 and 16 records. */
const ORDERS = Array.from({ length: 100 }, (_, at) => order(`o${at}`, { event_id: 'x'.repeat(100_000) }))

async function behindProxy() {
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  const project = makeProject({ kafka: true })
  const [topic, env] = [project.name('orders'), { WEIR_BROKERS: proxy.brokers[0] }]
  const commits = () => proxy.requests.filter(({ key }) => key === API.endTxn).length
  return {
    ...project,
    proxy,
    env,
    commits,
    upload: (input = jsonLines(ORDERS)) =>
      project.start(['publish', topic, '--create-topics'], { input, env }),
    keys: async () => (await project.ok(['read', topic, '--json'])).lines.map(({ key }) => key).sort(),
  }
}

const keysOf = (count) =>
  ORDERS.slice(0, count)
    .map(({ key }) => key)
    .sort()
const SECOND_IN_DOUBT = /1 to 42 .* were published\.\n.* 43 to 84 .* either all .*\n.* 85 to 100 .* were not/

test('Ctrl-C says exactly what was published', async () => {
  const { proxy, upload, keys, commits } = await behindProxy()
  const command = upload()
  proxy.request = (key) => {
    if (key !== API.produce || commits() === 0) return
    proxy.request = undefined
    command.child.kill('SIGINT')
  }
  expect(await command.done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(
      'Interrupted.\nRecords 1 to 42 (from line 1) were published.\nRecords 43 to 100 (from line 43) were not published.',
    ),
  })
  expect(await keys()).toEqual(keysOf(42))
})

test('a broker that is lost between commits leaves no doubt, and progress shows meanwhile', async () => {
  const { proxy, upload, commits } = await behindProxy()
  let lost = false
  proxy.request = (key, _, link) => (lost ||= key === API.produce && commits() > 0) && link.cut()
  const { code, stderr } = await upload().done
  expect(code).toBe(1)
  expect(stderr).toContain('Sent 42 of 100 records.')
  expect(stderr).toContain('Records 43 to 100 (from line 43) were not published.')
})

test('a second Ctrl-C during a commit that gets no answer names the records in doubt', async () => {
  const { proxy, upload, keys, commits } = await behindProxy()
  proxy.reply = (key) => key === API.endTxn && commits() > 1
  const command = upload()
  await vi.waitUntil(() => commits() > 1, 30_000)
  command.child.kill('SIGINT')
  const { code, stderr } = await command.stop('SIGTERM')
  expect(code).toBe(1)
  expect(stderr).toMatch(SECOND_IN_DOUBT)
  expect(await keys()).toEqual(keysOf(84))
})

test('input that turns bad late, or is interrupted before its end, publishes nothing', async () => {
  const { upload, keys, dir, name } = await behindProxy()
  const { code, stderr } = await upload(`${jsonLines(ORDERS)}{"cut`).done
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/line 101: not valid JSON.*Nothing was published/s),
  ])

  const child = spawn(process.execPath, [join(ROOT, 'bin/weir.js'), 'publish', name('orders')], { cwd: dir })
  onTestFinished(() => child.kill('SIGKILL'))
  await new Promise((taken) => child.stdin.write(jsonLines(ORDERS), taken))
  child.kill('SIGINT')
  const [said, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')])
  expect([status, said]).toEqual([1, expect.stringContaining('Interrupted. Nothing was published.')])
  expect(await keys()).toEqual([])
})

test('a job stops at a batch that it cannot open, skips nothing, and goes on once it can', async () => {
  const { proxy, env, publish, weir, ok, rows, name } = await behindProxy()
  for (const topic of ['payments', 'deliveries']) await publish(topic, [])
  await publish('orders', [order('a', { event_id: 'damaged' }), order('b')])
  proxy.reply = (key, frame) => {
    const at = key === API.fetch ? frame.indexOf('damaged') : -1
    if (at >= 0) frame[at] ^= 1
  }
  const run = ['run', '--until-idle', '--threads', '1']
  const { code, stderr } = await weir(run, { env })
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/batch at offset 0 of topic ".*orders".*Nothing was skipped/),
  ])
  await ok(run)
  expect(Object.keys(await rows('order-status')).sort()).toEqual(['a', 'b'])
  expect((await ok(['dlq', 'list', name('order-status'), '--json'])).lines).toEqual([])
})
