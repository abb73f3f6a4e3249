import { expect, test } from 'vitest'
import { testJob } from 'weir-streams/testing'
import job from '../jobs/balances.js'
import { balances, transfers } from '../schemas/topics.js'

test('a withdrawal waits for the deposit before it', async () => {
  const t = await testJob(job)
  await t.send(transfers, { key: 'ada', version: 2, cents: -300 })
  await t.send(transfers, { key: 'ada', version: 1, cents: 1000 })
  expect(t.get(balances, 'ada')).toEqual({ cents: 700, overdrawn: false })
  // Runs it again with shuffled and repeated messages, and with crashes.
  await t.shake()
})
