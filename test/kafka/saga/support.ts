import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { avro, topic } from 'weir-streams'
import * as topics from '../../../schemas/checkout.js'
import { whenReady } from '../../../src/base/errors.js'
import { readAll } from '../../engines/contract.js'
import { connect } from '../../support/connection.js'
import { makeProject, ROOT } from '../../support/project.js'

const fields = Object.entries({ key: 'string', type: 'string', cents: 'int' }).map(([name, type]) => ({
  name,
  type,
}))
/** As participants.js writes it. */
const ledger = topic('ledger', avro({ type: 'record', name: 'Entry', fields }))
const CHANNELS = Object.fromEntries(
  [ledger, ...Object.values(topics)].map((channel) => [channel.name, channel]),
)

/** A project on Kafka with one of the examples as it is, but for its names and its timeouts. */
export async function exampleProject(example, timeout, files = {}) {
  const adapted = (path) =>
    readFileSync(join(ROOT, path), 'utf8')
      .replace(/(topic\(|[tT]able\(|name: |topic === )'/g, "$1'@@")
      .replace(/'(30s|5m)'/g, 'process.env.TIMEOUT')
  const paths = ['schemas/checkout.ts', `jobs/${example}.ts`]
  const project = makeProject({
    kafka: true,
    env: { TIMEOUT: timeout },
    files: { ...Object.fromEntries(paths.map((path) => [path, adapted(path)])), ...files },
  })
  const connection = await connect(project, CHANNELS)
  const { engine, services } = connection

  /** Each committed record, as its key and value. Tests poll this, so it starts no command. */
  async function entries(plain) {
    const name = project.name(plain)
    const length = (await engine.describeTopics([name])).get(name)?.partitions ?? 0
    const read = Array.from({ length }, (_, partition) => readAll(engine, { topic: name, partition }))
    const records = (await Promise.all(read)).flat()
    const codec = services.codecs.of({ ...CHANNELS[plain], name })
    return whenReady(() =>
      records.map(({ key, value }) => [String(key), value && codec.decode(value, 0, value.length)]),
    )
  }

  return {
    ...project,
    ...connection,
    publish: (topic, values) => connection.send(values.map((value) => ({ topic, value }))),
    events: async (topic) => (await entries(topic)).map(([, value]) => value),
    rows: async (table) => Object.fromEntries(await entries(table)),
  }
}
