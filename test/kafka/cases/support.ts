import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished } from 'vitest'
import { whenReady } from '../../../src/base/errors.js'
import { readAll } from '../../engines/contract.js'
import { connect, eventually } from '../../support/connection.js'
import { Count, Event, event, left, Trace } from '../../support/events.js'
import { makeProject } from '../../support/project.js'

const SCHEMAS = Object.entries({ Event, Trace, Count }).map(
  ([name, { definition }]) => `const ${name} = avro(${JSON.stringify(definition)})`,
)

const PRELUDE = `
import { concatMap, filter, map, merge, tap } from 'rxjs'
import {
  avro, dropStale, effect, enrich, foldInto, inVersionOrder, job, join, perKey, publishTo, rekey, table, topic,
} from 'weir-streams'
${SCHEMAS.join('\n')}
const [left, right, out] = ['left', 'right', 'out'].map((name) => topic('@@' + name, Event))
const [traces, copies] = ['traces', 'copies'].map((name) => table('@@' + name, Trace))
const trace = (row, { value, joined }) => ({
  seen: [row?.seen, joined ? value.text + '+' + joined.text : value.text].filter(Boolean).join(' '),
})
const post = async (body, signal) => {
  const response = await fetch(process.env.ENDPOINT, { method: 'POST', body: JSON.stringify(body), signal })
  await response.text()
}
`

export const range = (count) => Array.from({ length: count }, (_, at) => at)
export const byKey = (keys, valueOf) => Object.fromEntries(keys.map((key) => [key, valueOf(key)]))

/** What `send` takes. `more` may give its `partition`, or `raw` parts of its record. */
export const to = (topic, key, version, text?, more = {}) => ({
  topic,
  value: event(key, version, text),
  ...more,
})

/**
 * A project on Kafka. `jobs` gives the options of each job as source text, which can use what PRELUDE declares.
 * `partitions` says which of the topics left, right and out exist.
 */
export async function caseProject(partitions, jobs, env = {}) {
  const sources = Object.entries(jobs).map(
    ([name, options]) => `export const ${name}Job = job({ name: '@@${name}', ${options} })`,
  )
  const project = makeProject({ kafka: true, env, files: { 'jobs/cases.ts': PRELUDE + sources.join('\n') } })
  rmSync(join(project.dir, 'jobs/order-status.ts'))
  const connection = await connect(project, { left, right: left, out: left })
  await connection.create(partitions)
  const { engine, services } = connection

  /** Every committed record of a topic, with its partition. */
  async function records(topic) {
    const count = (await engine.describeTopics([topic])).get(topic)?.partitions ?? 0
    const read = async (partition) =>
      (await readAll(engine, { topic, partition })).map((record) => ({ ...record, partition }))
    return (await Promise.all(range(count).map(read))).flat()
  }

  return {
    ...project,
    ...connection,
    records,
    /** Runs the named jobs, or all, and gives the first one's report. */
    async runToIdle(...args) {
      const given = args.map((arg) => (arg in jobs ? project.name(arg) : arg))
      return (await project.ok(['run', '--until-idle', '--json', ...given])).lines[0]
    },
    /** A table's rows, each as its one field. */
    async seen(table = 'traces') {
      const rows = Object.entries(await project.rows(table))
      return Object.fromEntries(rows.map(([key, row]) => [key, row.seen]))
    },
    async published() {
      const codec = services.codecs.of({ ...left, name: project.name('out') })
      const found = await records(project.name('out'))
      return whenReady(() =>
        found.map(({ value, partition }) => ({ ...codec.decode(value, 0, value.length), partition })),
      )
    },
    deadLetters: (job = 'main') => records(`weir.${project.name(job)}.dlq`),
    caughtUp: (job = 'main') => eventually(async () => expect((await connection.progress(job)).lag).toBe(0)),
  }
}

/** A service for jobs to `post` to. A call is answered once `answer` has resolved for its body. */
export async function endpoint(answer) {
  const calls = []
  const server = createServer((request, response) => {
    text(request).then(
      async (body) => {
        calls.push(JSON.parse(body))
        await answer(calls.at(-1))
        response.end()
      },
      () => response.destroy(),
    )
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { calls, env: { ENDPOINT: `http://127.0.0.1:${server.address().port}` } }
}

/** A promise, `opened`, that resolves on `open`. */
export function gate() {
  let open
  return { opened: new Promise((resolve) => (open = resolve)), open }
}
