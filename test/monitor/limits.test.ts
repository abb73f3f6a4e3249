import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { effect, enrich } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { blankStatus } from '../../src/admin/status/group-watch.js'
import { problemsOf } from '../../src/admin/status/problems.js'
import { ThrottledInputs, Throttle } from '../../src/runtime/throttle.js'
import { event, jobOf, left } from '../support/events.js'

test.each([3, 500, 40_000])(
  'busy tasks share a rate of %i evenly, and an idle time earns nothing',
  (rate) => {
    const throttle = new Throttle(rate, 3)
    const tasks = [0, 1, 2].map((partition) => {
      const positions = ['input', 'shuffle'].map((topic) => ({ topic, partition, offset: 0 }))
      const inputs = new ThrottledInputs(
        { positions, main: new Set(positions.map(({ topic }) => topic)) },
        throttle,
      )
      inputs.all[0].ready = true
      return { inputs, read: 0 }
    })
    for (const from of [0, 600_000])
      for (let now = from; now < from + 10_000; now += 5)
        for (const task of tasks) while (task.inputs.next(now)) task.read++
    // At each of the two beginnings, the first task to ask may take 20 ms of slack.
    for (const { read } of tasks)
      expect(Math.abs(read - (rate * 20) / 3)).toBeLessThanOrEqual(2 * (rate * 0.02 + 2 * throttle.turn))
  },
)

test("limits.calls bounds the calls of all a job's operators together", async () => {
  let [open, most, made] = [0, 0, 0]
  const call = async () => {
    most = Math.max(most, ++open)
    await sleep(1)
    open--
    made++
  }
  const t = await testJob(jobOf(() => [enrich(call), effect(call)], { limits: { calls: 3 } }))
  await t.send(
    left,
    Array.from({ length: 30 }, (_, at) => event(`k${at}`, 1)),
  )
  expect({ most, made }).toEqual({ most: 3, made: 60 })
})

const standing = (ms, records, parkedMs, letters, expiresInMs) => ({
  lag: { ms, records },
  parked: { oldestMs: parkedMs },
  deadLetters: { count: letters },
  inputs: [{ topic: 'left', lost: 0, retentionMs: 1000, expiresInMs }],
})
const BAD = standing(300_001, 10, 3_600_001, 1, 199)
const ALL = ['retention', 'lag', 'parked', 'deadLetters']

test.each([
  [{}, standing(300_000, 1e9, 3_600_000, 0, 200), []],
  [{}, BAD, ALL],
  [{ alarms: { lag: false, parked: false, deadLetters: false, retention: false } }, BAD, []],
  [{ alarms: { lag: 10, parked: '2h', deadLetters: 1, retention: 0.9 } }, BAD, []],
  [{ alarms: { lag: 9, parked: '1s', retention: 0.5 } }, standing(0, 10, 1001, 1, 499), ALL],
  [{ onRequest: true }, { ...BAD, state: 'no members' }, ['retention', 'deadLetters']],
])('the alarms of %j', (options, figures, raised) => {
  const job = jobOf(() => [], options)
  const status = { ...blankStatus(job, null, 'running', 0), ...figures }
  expect(problemsOf(job, status, []).map(({ kind }) => kind)).toEqual(raised)
})

test.each([
  [{ limits: { rate: '100' } }, /limits.rate .* records a second/],
  [{ limits: { calls: 0 } }, /limits.calls .* 1 or more/],
  [{ limits: { memory: '1GB' } }, /limits.memory \(in megabytes\)/],
  [{ alarms: { lags: '1m' } }, /no option "lags"/],
  [{ alarms: { parked: 60 } }, /alarms.parked .* a duration/],
  [{ alarms: { retention: 80 } }, /alarms.retention .* such as 0.8/],
])('%j is refused', (options, message) => {
  expect(() => jobOf(() => [], options)).toThrow(message)
})
