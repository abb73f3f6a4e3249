import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { whenReady } from '../../../src/base/errors.js'
import { readAll } from '../../engines/contract.js'
import { connect } from '../../support/connection.js'
import { Event, event, left } from '../../support/events.js'
import { makeProject } from '../../support/project.js'

const PRELUDE = `
import { avro, job, topic } from 'weir-streams'
import { fromPubSub, toPubSub } from 'weir-streams/pubsub'
import { fromRedisChannel, fromRedisStream, toRedisChannel, toRedisStream } from 'weir-streams/redis'
const [left, out] = ['left', 'out'].map((name) => topic('@@' + name, avro(${JSON.stringify(Event.definition)})))
const sending = (operator) => job({ name: '@@send', from: { left }, run: ({ left }) => left.pipe(operator()) })

/** Under DIE=step:n, the nth time that the step comes is a kill -9. */
const [fatalStep, fatalCount] = (process.env.DIE ?? '').split(':')
let count = 0
const passing = (step) => step === fatalStep && ++count === Number(fatalCount) && process.kill(process.pid, 'SIGKILL')
const body = ({ value }) => (passing('send'), value)
const mortal = (bridge) => ({
  ...bridge,
  intake(group) {
    const source = bridge.intake(group)
    return {
      read: () => source.read().then((entries) => (entries.length > 0 && passing('commit'), entries)),
      acknowledge: () => (passing('acknowledge'), source.acknowledge()),
      close: () => source.close(),
    }
  },
})
`

export const until = (look) => expect.poll(look, { timeout: 60_000, interval: 100 })

/** Each key's versions from 1, with the keys interleaved. */
export const eventsOf = (keys, versions) =>
  Array.from({ length: keys * versions }, (_, at) => event(`k${at % keys}`, 1 + Math.floor(at / keys)))

/** The same for two lists if and only if each key has the same events in the same order. */
export const perKey = (events) => events.toSorted((a, b) => a.key.localeCompare(b.key))

/** A project on Kafka, with the topics left and out. `jobs` is source text that can use what PRELUDE declares. */
export async function bridgeProject(jobs, env) {
  const project = makeProject({ kafka: true, env })
  const declare = (text) => project.write('jobs/bridges.ts', PRELUDE + text)
  declare(jobs)
  rmSync(join(project.dir, 'jobs/order-status.ts'))
  const { create, engine, services } = await connect(project, { left, out: left })
  await create({ left: 3, out: 1 })
  const codec = services.codecs.of(left)
  const run = (name, ...flags) => ['run', project.name(name), '--threads', '1', ...flags]
  return {
    ...project,
    declare,
    serve: (name, env = {}) => project.start(run(name), { env }),
    drain: (name) => project.ok(run(name, '--until-idle', '--json')),
    async killed(name, DIE) {
      const { code, stderr } = await project.weir(run(name, '--until-idle'), { env: { DIE } })
      expect(code, stderr).toBeNull()
    },
    letters: async (name) => (await project.ok(['dlq', 'list', project.name(name), '--json'])).lines,
    async arrived() {
      const records = await readAll(engine, { topic: project.name('out'), partition: 0 })
      return whenReady(() => records.map(({ value }) => ({ ...codec.decode(value, 0, value.length) })))
    },
  }
}
