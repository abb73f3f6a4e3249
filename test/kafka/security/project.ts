import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { Count, Event, event } from '../../support/events.js'
import { jsonLines, makeProject } from '../../support/project.js'
import { open } from '../engine/support.js'

const JOB = `
import { avro, foldInto, job, publishTo, rekey, table, topic } from 'weir-streams'
const [input, output] = ['input', 'output'].map((name) => topic('@@' + name, avro(${JSON.stringify(Event.definition)})))
export default job({
  name: '@@job',
  from: { input },
  run: ({ input }) => input.pipe(
    publishTo(output),
    rekey(({ value }) => value.text),
    foldInto(table('@@table', avro(${JSON.stringify(Count.definition)})), (row, { key }) => ({
      count: key === 'bad' && !process.env.MENDED ? 'no number' : (row?.count ?? 0) + 1,
    })),
  ),
})`

export const events = (...texts) => jsonLines(texts.map((text, at) => event(`key-${at}`, 1, text)))

/** A job that counts texts and dead-letters 'bad', on the secured broker, with `texts` in its input. */
export async function countingProject(kafka, env, texts, files = {}) {
  const project = makeProject({ kafka: true, env, files: { 'jobs/count.ts': JOB, ...files } })
  rmSync(join(project.dir, 'jobs/order-status.ts'))
  const engine = await open(kafka)
  await engine.createTopics(['input', 'output'].map((name) => ({ name: project.name(name), partitions: 2 })))
  const publish = (...more) => project.ok(['publish', project.name('input')], { input: events(...more) })
  if (texts.length > 0) await publish(...texts)
  return { ...project, engine, publish }
}
