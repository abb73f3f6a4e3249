import { once } from 'node:events'
import { createServer, connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { KITCHEN, placed, startConsole } from '../../console/support.js'
import { makeProject } from '../../support/project.js'
import { openPage } from './browser.js'

const TOKEN = 'a-token-for-this-test'
const SLOW = { timeout: 400_000 }
const PRICING = `import { job, join } from 'weir-streams'
import { orders, orderPrices } from '../schemas/topics.js'
export default job({
  name: '@@pricing',
  perRegion: true,
  from: { orders, orderPrices },
  run: ({ orders, orderPrices }) => orders.pipe(join(orderPrices, { deadline: '1h' })),
})`
const SAGAS = `import { sagaTable } from 'weir-streams/saga'\nexport const sagas = sagaTable('@@sagas')`

const keysOf = (name, count) =>
  Array.from({ length: count }, (_, n) => `${name}-${String(n).padStart(3, '0')}`)

test('rows, parked messages, dead letters and sagas are paged, and letters are settled', SLOW, async () => {
  const files = {
    'jobs/order-status.ts': KITCHEN.replace('from:', 'stopAfter: { inARow: Infinity, share: 1 }, from:'),
    'jobs/pricing.ts': PRICING,
    'schemas/sagas.ts': SAGAS,
  }
  const project = makeProject({ kafka: true, files })
  const job = project.name('kitchen')
  const [fine, soups, early] = [keysOf('fine', 60), keysOf('soup', 120), keysOf('early', 55)]
  const saga = (key, status, outcome) => ({
    key,
    value: {
      status,
      step: null,
      why: null,
      started_at: null,
      updated_at: 'now',
      steps: [{ name: 'charge', outcome, at: null, why: null, compensations: 0 }],
    },
  })
  await Promise.all([
    project.publish('orders', [
      ...fine.map((key) => placed(key)),
      ...soups.map((key) => placed(key, 1, key)),
      ...early.map((key) => placed(key, 2)),
    ]),
    project.publish('sagas', [
      saga('a', 'completed', 'succeeded'),
      saga('b', 'needs_attention', 'timed_out'),
    ]),
  ])
  const [served] = await Promise.all([
    startConsole(project),
    project.ok(['run', '--until-idle', '--create-topics', '--threads', '1', '--region', 'eu']),
  ])
  const everyKey = async (name, query, total) => {
    const items = []
    while (items.length < total) {
      const { value } = await served.read(name, { ...query, skip: items.length })
      expect(value.total).toBe(total)
      items.push(...value.items)
    }
    const times = items.map(({ since, timestamp }) => since ?? timestamp)
    expect(times).toEqual(times.toSorted((a, b) => a - b))
    return items.map(({ key }) => key).sort()
  }
  expect(await everyKey('parked', { job }, 55)).toEqual(early)
  expect(await everyKey('parked', { job: project.name('pricing'), region: 'eu' }, 235)).toEqual([
    ...early,
    ...fine,
    ...soups,
  ])
  expect(await everyKey('letters', { job }, 120)).toEqual(soups)

  const page = await openPage(`${served.url}tables/${project.name('order-status')}`, {
    viewport: { width: 390, height: 800 },
  })
  await page.sees('50 of 60 rows')
  await page.getByRole('link', { name: 'Next' }).press('Enter')
  await page.sees('10 of 60 rows')
  expect(await page.keys()).toEqual(fine.slice(50))
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390)
  await page.getByLabel('Key starts with').fill('fine-02')
  await page.keyboard.press('Enter')
  await page.sees('10 of 10 rows')

  await page.goto(`${served.url}tables/${project.name('sagas')}`)
  await page.follow('needs attention 1')
  await page.sees('1 of 1 row')
  await page.sees('charge: timed out')

  await page.goto(`${served.url}jobs/${project.name('pricing')}/parked`)
  await page.sees('1 to 50 of 235')

  await page.goto(`${served.url}jobs/${job}/dead-letters?error=SOUP-00`)
  await page.push('Drop all that match')
  await page.sees('Drop 10 dead letters?')
  await page.getByRole('dialog').getByRole('button', { name: 'Drop' }).click()
  await page.sees('No dead letter matches')
  await page.goto(`${served.url}jobs/${job}/dead-letters?key=soup-017`)
  await page.push('Redrive')
  await page.getByRole('dialog').getByRole('button', { name: 'Redrive' }).click()
  await page.sees('Redrove 1 dead letter')
  expect(await served.act('drop', { job, until: '1' })).toMatchObject({ value: 0 })
  expect(await served.act('drop', { job })).toMatchObject({ status: 400 })
  expect(await everyKey('letters', { job }, 109)).toEqual(soups.slice(10).filter((key) => key !== 'soup-017'))

  const { value: plan } = await served.read('plan', { job, to: 'start' })
  project.write('jobs/order-status.ts', KITCHEN)
  expect(await served.act('rewind', { job, plan: plan.id })).toMatchObject({
    error: expect.stringContaining('Show the plan again'),
  })
  await project.ok(['run', job, '--until-idle', '--threads', '1'])
  expect((await served.read('why', { job, key: 'soup-017' })).value.letterCount).toBe(1)
})

test('it asks for its token, and waits for a cluster that is away', SLOW, async () => {
  const [host, port] = process.env.WEIR_BROKERS.split(',')[0].split(':')
  let up = false
  const gate = createServer((socket) => {
    if (!up) return socket.destroy()
    socket
      .on('error', () => {})
      .pipe(connect(Number(port), host).on('error', () => {}))
      .pipe(socket)
  }).listen(0, '127.0.0.1')
  onTestFinished(() => void gate.close())
  await once(gate, 'listening')
  const project = makeProject({ kafka: true, env: { WEIR_BROKERS: `127.0.0.1:${gate.address().port}` } })
  const served = await startConsole(project, ['--token', TOKEN])
  const page = await openPage(served.url, { colorScheme: 'dark' })

  await page.getByLabel('Token').fill('not-the-token')
  await page.keyboard.press('Enter')
  await page.sees('That is not the token.')
  await page.getByLabel('Token').fill(TOKEN)
  await page.keyboard.press('Enter')
  await page.sees('The cluster cannot be reached.')
  expect(await page.locator('.graph a').count()).toBe(5)
  expect(page.url()).toBe(served.url)
  up = true
  await page.sees('never run')
  expect(await page.locator('#banners').textContent()).toBe('')

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  expect(await background()).toBe('rgb(15, 20, 26)')
  await page.push('Switch between light and dark')
  expect(await background()).toBe('rgb(244, 246, 248)')
  await served.stop()
  await page.sees('The console does not answer.')
})
