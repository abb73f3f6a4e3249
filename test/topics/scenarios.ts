import { expect, onTestFinished, test } from 'vitest'
import { makeProject } from '../support/project.js'

const DAY = 86_400_000

const declarations = ({ events = '{}', rows = '{}', keep = '7d' }) => `
  import { foldInto, job, table, topic } from 'weir-streams'
  import { MenuPublished as Menu } from '../schemas/index.js'
  const events = topic('@@events', Menu, ${events})
  const rows = table('@@rows', Menu, ${rows})
  const history = { keep: '${keep}' }
  export const fold = job({ name: '@@fold', from: { events }, history,
    run: ({ events }) => events.pipe(foldInto(rows, (_, { value }) => value)) })
  export const local = job({ name: '@@local', from: { rows }, history, perRegion: true, run: ({ rows }) => rows })`

/** `open` gives the engine that a project uses. */
export function topicScenarios(kafka, open) {
  async function setUp(first) {
    const project = makeProject({ kafka, files: { 'schemas/topics.ts': '', 'schemas/checkout.ts': '' } })
    const declare = (options) => project.write('jobs/order-status.ts', declarations(options))
    declare(first)
    const engine = await open(project)
    onTestFinished(() => engine.close())
    const look = async (name) => ({
      ...(await engine.describeTopics([name])).get(name),
      ...(await engine.topicConfigs([name])).get(name),
    })
    const topics = (...args) => project.weir(['topics', ...args, '--json'])
    return { ...project, declare, engine, look, topics }
  }

  test('apply creates what a runner would, and carries a longer history to every region', async () => {
    const { name, topics, engine, look, declare, ok } = await setUp({
      events: "{ partitions: 3, retention: '30d' }",
    })
    const planned = await topics('plan', '--check', '--region', 'eu')
    expect([planned.code, planned.lines.length]).toEqual([2, 14])
    expect((await engine.describeTopics(planned.lines.map(({ topic }) => topic))).size).toBe(0)

    expect((await topics('apply', '--region', 'eu')).code).toBe(0)
    expect(await look(name('events'))).toMatchObject({ partitions: 3, 'retention.ms': `${30 * DAY}` })
    expect(await look(name('rows'))).toMatchObject({ partitions: 3, 'cleanup.policy': 'compact' })
    await ok(['run', '--until-idle', '--threads', '1', '--region', 'us'])
    expect(await topics('plan', '--check')).toMatchObject({ code: 0, stdout: '' })

    declare({ events: "{ retention: 'forever' }", keep: '14d' })
    expect((await topics('apply')).code).toBe(0)
    expect(await look(name('events'))).toMatchObject({ partitions: 3, 'retention.ms': '-1' })
    for (const group of ['fold', 'local.eu', 'local.us']) {
      for (const kind of ['undo', 'marks', 'shuffle'])
        expect((await look(`weir.${name(group)}.${kind}`))['retention.ms']).toBe(`${14 * DAY + 300_000}`)
    }
  })

  test('what deletes records or moves keys waits to be asked for, and other settings stay', async () => {
    const { name, topics, engine, look } = await setUp({
      events: "{ partitions: 3, retention: '1d' }",
      rows: '{ partitions: 3 }',
    })
    const config = { 'retention.ms': '-1', 'delete.retention.ms': '1234', 'max.message.bytes': '2000000' }
    await engine.createTopics(
      ['events', 'rows'].map((topic) => ({ name: name(topic), partitions: 2, config })),
    )
    const before = [await look(name('events')), await look(name('rows'))]
    const held = ({ lines }) =>
      lines.filter(({ status }) => status === 'held').map((step) => [step.setting, step.verdict])

    const unasked = await topics('apply')
    expect([unasked.code, held(unasked).length]).toEqual([2, 4])
    expect([await look(name('events')), await look(name('rows'))]).toEqual(before)

    const asked = await topics('apply', '--allow', name('events'), name('rows'))
    expect([asked.code, held(asked)]).toEqual([2, [['partitions', 'impossible']]])
    const kept = { deleteRetentionMs: 1234, maxBatchBytes: 2_000_000 }
    expect(await look(name('events'))).toMatchObject({ ...kept, partitions: 3, 'retention.ms': `${DAY}` })
    expect(await look(name('rows'))).toMatchObject({ ...kept, partitions: 2, compacted: true })
  })
}
