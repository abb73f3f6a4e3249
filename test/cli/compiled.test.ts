import { expect, test } from 'vitest'
import { makeProject } from '../support/project.js'

const compiled = (name, value) =>
  `Object.defineProperty(exports, '__esModule', { value: true })
   const weir = require('weir-streams')
   exports.${name} = ${value}`

test('jobs, topics and the config load from output that was compiled to CommonJS', async () => {
  const record = "weir.avro({ type: 'record', name: 'R', fields: [{ name: 'key', type: 'string' }] })"
  const { weir, ok } = makeProject({
    files: {
      'out/package.json': '{ "type": "commonjs" }',
      'out/weir.config.js': compiled('default', '{ threads: 1 }'),
      'out/schemas/topics.js': compiled('built', `weir.topic('built', ${record})`),
      'out/jobs/a.js': compiled(
        'default',
        "weir.job({ name: 'a', from: { ...require('../schemas/topics.js') }, run: ({ built }) => built })",
      ),
    },
  })
  const { lines } = await ok(['topics', 'plan', '--json'], { env: { WEIR_COMPILED: 'out' } })
  expect(lines.slice(0, 2).map(({ topic }) => topic)).toEqual(['built', 'weir.a.state'])
  const { code, stderr } = await weir(['run'], { env: { WEIR_COMPILED: 'dist' } })
  expect([code, stderr]).toEqual([1, expect.stringContaining('Compile the project')])
})
