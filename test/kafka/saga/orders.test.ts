import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { seeded } from '../../../scripts/orders.js'
import { eventually } from '../../support/connection.js'
import { exampleProject } from './support.js'

const ORDERS = 10_000
const KILLS = 4
const files = {
  'jobs/participants.ts': readFileSync(new URL('participants.js', import.meta.url), 'utf8'),
}

const orders = Array.from({ length: ORDERS }, (_, n) => ({
  event_id: `checkout-${n}`,
  key: `order-${n}`,
  cents: 500 + ((n * 7919) % 4000),
}))
const sum = (entries) => entries.reduce((total, { cents }) => total + cents, 0)
const ofType = (entries, ...types) => entries.filter(({ type }) => types.includes(type))

/** Each order's entries as text, in order. */
function histories(entries) {
  const byKey = {}
  for (const { key, type } of entries) byKey[key] = byKey[key] ? `${byKey[key]} ${type}` : type
  return byKey
}

/** Every request has had its answer, or never will. */
const expectAnswered = (ledger) =>
  expect(ledger.filter(({ type }) => type.endsWith('asked')).length).toBe(
    ledger.filter(({ type }) => /silent|charged|declined|accepted|rejected/.test(type)).length,
  )

const someRowsHave = (project, table, wanted) => async () =>
  expect(Object.values(await project.rows(table)).some(({ status }) => status === wanted)).toBe(true)

/** Sends the orders, a tenth of them twice, and kills the runner while it works on each batch. */
async function runWithKills(project, jobs, someWereAnswered, check) {
  const random = seeded(1)
  // Not the count of the other topics, so that messages are forwarded.
  await project.create({ checkouts: 4 })
  const args = ['run', '--create-topics', '--threads', '1', ...jobs.map(project.name)]
  for (let round = 0; round < KILLS; round++) {
    const batch = orders.slice((round * ORDERS) / KILLS, ((round + 1) * ORDERS) / KILLS)
    const repeats = orders.slice(0, ((round + 1) * ORDERS) / KILLS).filter(() => random() < 0.04)
    // However slow the machine, some orders must be answered in time.
    const runner = project.start(args, round === 0 ? { env: { TIMEOUT: '1h' } } : {})
    const { done, lag } = await project.progress(jobs[0])
    await project.publish('checkouts', [...batch, ...repeats])
    await eventually(async () =>
      expect((await project.progress(jobs[0])).done, runner.output.stderr).toBeGreaterThan(done + lag),
    )
    if (round === 0) await vi.waitFor(someWereAnswered, { timeout: 60_000, interval: 500 })
    await sleep(random() * 800)
    expect((await runner.stop('SIGKILL')).code).toBeNull()
  }
  const runner = project.start(args)
  await sleep(5000)
  await vi.waitFor(check, { timeout: 100_000, interval: 2000 })
  expect(await runner.stop()).toMatchObject({ code: 0 })
  // What was still on its way must change nothing.
  await project.ok([...args, '--until-idle'])
  await check()
  expect((await project.ok(['dlq', 'list', project.name(jobs[0]), '--json'])).lines).toEqual([])
}

test('orchestrated: 10,000 orders each end completed or compensated, and the money adds up', async () => {
  const project = await exampleProject('checkout-saga', '3s', files)
  let ledger, rows
  await runWithKills(
    project,
    ['checkout-saga', 'payments', 'kitchen'],
    someRowsHave(project, 'checkout-sagas', 'completed'),
    async () => {
      rows = await project.rows('checkout-sagas')
      const ended = Object.values(rows).filter(
        ({ status }) => status === 'completed' || status === 'compensated',
      )
      expect(ended.length).toBe(ORDERS)
      expectAnswered((ledger = await project.events('ledger')))
      const money = histories(ofType(ledger, 'charged', 'refunded'))
      const food = histories(ofType(ledger, 'accepted', 'cancelled'))
      const wrong = orders.filter(({ key }) =>
        rows[key].status === 'completed'
          ? money[key] !== 'charged' || food[key] !== 'accepted'
          : ![undefined, 'charged refunded'].includes(money[key]) ||
            ![undefined, 'accepted cancelled'].includes(food[key]),
      )
      expect(wrong.slice(0, 3).map(({ key }) => [rows[key], money[key], food[key]])).toEqual([])
    },
  )

  const completed = orders.filter(({ key }) => rows[key].status === 'completed')
  expect(sum(ofType(ledger, 'charged')) - sum(ofType(ledger, 'refunded'))).toBe(sum(completed))
  const endings = Object.values(rows).map(
    ({ why, steps }) => `${why}: ${steps.map(({ outcome }) => outcome).join(' ')}`,
  )
  expect([...new Set(endings)]).toEqual(
    expect.arrayContaining([
      'null: succeeded succeeded',
      'charge failed: failed skipped',
      'charge timed out: timed_out skipped',
      'charge timed out: compensated skipped',
      'accept failed: compensated failed',
      'accept timed out: compensated timed_out',
      'accept timed out: compensated compensated',
    ]),
  )
  expect(Object.values(rows).some(({ steps }) => steps[0].compensations > 1)).toBe(true)
  const { lines } = await project.ok(['get', project.name('checkout-sagas'), 'order-17', '--json'])
  expect(lines).toMatchObject([{ value: rows['order-17'] }])
}, 300_000)

test('choreography: the same', async () => {
  const project = await exampleProject('checkout-choreography', '3s', files)
  let tickets, payments, ledger
  await runWithKills(
    project,
    ['checkout-billing', 'checkout-kitchen', 'restaurants'],
    someRowsHave(project, 'bills', 'settled'),
    async () => {
      const bills = await project.rows('bills')
      expect(Object.values(bills).filter(({ status }) => status !== 'charged').length).toBe(ORDERS)
      expectAnswered((ledger = await project.events('ledger')))
      tickets = await project.rows('tickets')
      const money = histories((payments = await project.events('bill-events')))
      const answers = histories(ofType(ledger, 'accepted', 'rejected'))
      const endingOf = (key) =>
        `${money[key]}: ${bills[key].status} ${tickets[key]?.status} (${answers[key]})`
      expect([...new Set(orders.map(({ key }) => endingOf(key)))].sort()).toEqual([
        'charged refunded: refunded cancelled (accepted)',
        'charged refunded: refunded cancelled (rejected)',
        'charged refunded: refunded cancelled (undefined)',
        'charged refunded: refunded rejected (rejected)',
        'charged: settled accepted (accepted)',
      ])
    },
  )
  const served = orders.filter(({ key }) => tickets[key].status === 'accepted')
  expect(sum(ofType(payments, 'charged')) - sum(ofType(payments, 'refunded'))).toBe(sum(served))
}, 300_000)
