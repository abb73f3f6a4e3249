import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { connect } from '../support/connection.js'
import { Event } from '../support/events.js'
import { makeProject } from '../support/project.js'
import { topic } from 'weir-streams'

const TOPICS = `import { avro, table, topic } from 'weir-streams'
const Event = avro(${JSON.stringify(Event.definition)})
const Sum = avro({ type: 'record', name: 'Sum', fields: [{ name: 'sum', type: 'long' }] })
export const events = topic('@@events', Event)
export const rates = topic('@@rates', Event)
export const echoes = topic('@@echoes', Event)
export const sums = table('@@sums', Sum)
export const copies = table('@@copies', Sum)
export const thirds = table('@@thirds', Sum)`

export const jobFile = (name, from, pipeline, options = '') => `
import { appendFileSync } from 'node:fs'
import { filter } from 'rxjs'
import * as w from 'weir-streams'
import { copies, echoes, events, rates, sums, thirds } from '../schemas/topics.js'
const add = (amount) => w.foldInto(sums, (row, message) => ({ sum: (row?.sum ?? 0) + amount(message) }))
export default w.job({ name: '@@${name}', from: { ${from} }, ${options} run: ({ ${from} }) => ${pipeline} })`

export const numbered = (keys, from, to, text = 'x') =>
  Array.from({ length: to - from }, (_, at) => from + at).flatMap((version) =>
    [...keys].map((key) => ({
      topic: 'events',
      value: { event_id: `${key}/${version}`, key, version, text },
    })),
  )

/** A project whose job "sum" can be replaced, as a deploy would. */
export async function rewindProject(
  kafka,
  pipeline,
  { from = 'events', options = '', files = {}, partitions = 3 } = {},
) {
  const project = makeProject({
    kafka,
    files: { 'schemas/topics.ts': TOPICS, 'jobs/order-status.ts': '', ...files },
  })
  const inputs = {
    events: topic('events', Event),
    rates: topic('rates', Event),
    echoes: topic('echoes', Event),
  }
  const connection = await connect(project, inputs)
  await connection.create({ events: partitions, rates: 2, echoes: 1 })
  const job = project.name('sum')
  const deploy = (code) => project.write('jobs/sum.ts', jobFile('sum', from, code, options))
  deploy(pipeline)
  return {
    ...project,
    ...connection,
    job,
    deploy,
    read: (file) => readFileSync(join(project.dir, file), 'utf8'),
    echoes: async (field = 'event_id') =>
      (await project.ok(['read', project.name('echoes'), '--json'])).lines
        .map(({ value }) => value[field])
        .sort(),
    run: () => project.ok(['run', '--until-idle', '--threads', '1', '--json']),
    snapshot: (name) => project.ok(['snapshot', job, name]),
    rewind: (to, ...flags) => project.ok(['rewind', job, '--to', to, '--yes', ...flags]),
    sums: async (table = 'sums') =>
      Object.fromEntries(Object.entries(await project.rows(table)).map(([key, { sum }]) => [key, sum])),
  }
}
