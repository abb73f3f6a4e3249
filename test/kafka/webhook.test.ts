import { expect, test } from 'vitest'
import { verify } from 'weir-streams/webhook'
import { makeProject } from '../support/project.js'
import { receiver, SECRET } from '../webhook/receiver.js'

// More than a queue holds before it would pause its input.
const EVENTS = 12_000
const WAIT = { timeout: 90_000, interval: 100 }

const JOBS = `
import { avro, branch, job, topic } from 'weir-streams'
import { webhook } from 'weir-streams/webhook'

const fields = [{ name: 'event_id', type: 'string' }, { name: 'key', type: 'string' }, { name: 'version', type: 'long' }]
export const events = topic('@@events', avro({ type: 'record', name: 'Event', fields }), { partitions: 1 })
const to = (name) => webhook({ name, url: process.env[name], secret: process.env.SECRET, retry: { attempts: 2 } })
const subscription = (name, operator) => job({ name, from: { events }, run: ({ events }) => events.pipe(operator()) })

export const own = subscription('@@own', () => to('OWN'))
export const shared = subscription('@@shared', () => branch((s) => s.pipe(to('DEAD')), (s) => s.pipe(to('ALIVE'))))
`

test('a dead endpoint delays no other and dead-letters nothing, and gets everything in order once it is back', async () => {
  const [own, dead, alive] = [await receiver(), await receiver(), await receiver()]
  own.stop()
  dead.answer = () => 500
  const env = { OWN: own.url, DEAD: dead.url, ALIVE: alive.url, SECRET }
  const project = makeProject({ kafka: true, files: { 'jobs/hooks.ts': JOBS }, env })
  const events = Array.from({ length: EVENTS }, (_, n) => ({
    event_id: `e${n}`,
    key: `k${n % 500}`,
    version: n,
  }))
  await project.publish('events', events)
  const jobs = ['own', 'shared'].map(project.name)
  const first = project.start(['run', ...jobs])
  const received = (endpoint) => new Set(endpoint.accepted().map(({ headers }) => headers['webhook-id'])).size

  await expect.poll(() => received(alive), WAIT).toBe(EVENTS)
  expect(dead.requests.length).toBeLessThan(EVENTS / 10)
  const { stderr } = await first.stop('SIGKILL')
  expect(stderr).toMatch(/the calls of OWN are failing/)
  expect(stderr).not.toContain(SECRET.slice(6))

  await own.restart()
  dead.answer = () => 200
  const { lines } = await project.ok(['run', ...jobs, '--until-idle', '--json'])
  expect(lines).toMatchObject([{ deadLettered: 0 }, { deadLettered: 0 }])
  for (const endpoint of [own, dead]) {
    const values = endpoint.accepted().map(({ body, headers }) => verify(body, headers, SECRET))
    expect(values.sort((a, b) => a.key.localeCompare(b.key))).toEqual(
      events.toSorted((a, b) => a.key.localeCompare(b.key)),
    )
  }
})
