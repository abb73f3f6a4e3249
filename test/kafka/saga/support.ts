import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeProject, ROOT } from '../../support/project.js'

/** A project on Kafka with one of the examples as it is, but for its names and its timeouts. */
export function exampleProject(example, timeout, files = {}) {
  const adapted = (path) =>
    readFileSync(join(ROOT, path), 'utf8')
      .replace(/(topic\(|[tT]able\(|name: |topic === )'/g, "$1'@@")
      .replace(/'(30s|5m)'/g, `'${timeout}'`)
  const paths = ['schemas/checkout.ts', `jobs/${example}.ts`]
  const project = makeProject({
    kafka: true,
    files: { ...Object.fromEntries(paths.map((path) => [path, adapted(path)])), ...files },
  })
  return {
    ...project,
    events: async (topic) =>
      (await project.ok(['read', project.name(topic), '--json'])).lines.map(({ value }) => value),
  }
}
