import { expect, test } from 'vitest'
import { expectedRows, orderEvents, seeded } from '../../scripts/orders.js'
import { DeadLetters } from '../../src/admin/dead-letters.js'
import { jobTopics } from '../../src/declarations/job-topics.js'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { deadLetterOf } from '../../src/runtime/dead-letter.js'
import { Envelope } from '../../src/runtime/envelope.js'
import { Origin } from '../../src/runtime/origin.js'
import { readAll } from '../engines/contract.js'
import { exampleProject } from '../runner/scenarios.js'
import { eventually } from '../support/connection.js'

const BUG = `(row, { key, topic, value }) => value.version === 2 && process.env.BUGGY?.includes(key) ? bug(key) : ({`

/** What `weir dlq` must do on either engine. */
export function dlqScenarios(kafka) {
  test('after a fix, a redrive gives the table of a run without the bug', { timeout: 120_000 }, async () => {
    const project = await exampleProject({ kafka })
    project.edit('jobs/order-status.ts', (text) =>
      `${text}\nfunction bug(key) { throw new Error('Bug in ' + key) }`
        .replace(`'30s'`, `'200ms'`)
        .replace('  from:', '  retry: { attempts: 1 },\n  from:')
        .replace('(row, { key, topic, value }) => ({', BUG),
    )
    const job = project.name('order-status')
    const dlq = async (action, ...flags) => (await project.ok(['dlq', action, job, '--json', ...flags])).lines
    const events = orderEvents(8, seeded(1))
    const stuck = (...keys) => events.filter(({ value }) => keys.includes(value.key) && value.version > 1)
    /** Runs the job until the letters that are not settled number `count`. */
    async function run(BUGGY, count) {
      const runner = project.start(['run', '--threads', '1'], { env: { BUGGY } })
      await eventually(async () => {
        const found = []
        await (
          await DeadLetters.open(project.services, job)
        ).list({}, [], async (all) => void found.push(...all))
        expect(found).toHaveLength(count)
      })
      await runner.stop()
    }

    const unreadable = { key: Buffer.from('junk'), value: Buffer.from('{}') }
    await project.send([...events, { topic: 'orders', partition: 4, raw: unreadable }])
    await run('order-1 order-2 order-5', stuck('order-1', 'order-2', 'order-5').length + 1)

    const [ofKey, ofBug, junk, old, text, unfiltered] = await Promise.all([
      dlq('list', '--key', 'order-1', '--since', '1h'),
      dlq('list', '--error', 'bug in'),
      dlq('list', '--key', 'junk'),
      dlq('list', '--until', '1h'),
      project.ok(['dlq', 'list', job, '--key', 'order-2', '--error', 'Bug']),
      project.weir(['dlq', 'drop', job]),
    ])
    expect(ofKey.map(({ value }) => value)).toEqual(stuck('order-1').map(({ value }) => value))
    expect(ofBug.map(({ key }) => key).sort()).toEqual(['order-1', 'order-2', 'order-5'])
    expect(junk).toMatchObject([{ valueBase64: btoa('{}'), source: { partition: 4 } }])
    expect(old).toEqual([])
    expect(text.stdout).toMatch(
      /^\S+Z {2}order-2 {2}.+ {2}Bug in order-2 {2}\S*payments \d:\d+ {2}\{.*"paid".*\}\n$/,
    )
    expect(unfiltered).toMatchObject({ code: 1, stderr: expect.stringContaining('--all') })

    // With the bug half fixed, what fails again is listed once.
    expect(await dlq('redrive')).toEqual([
      { job, redriven: stuck('order-1', 'order-2', 'order-5').length + 1 },
    ])
    await run('order-5', stuck('order-5').length + 1)
    expect(await dlq('drop', '--key', 'junk')).toEqual([{ job, dropped: 1 }])
    expect(await dlq('redrive')).toEqual([{ job, redriven: stuck('order-5').length }])
    await project.runToIdle('--threads', '1')
    expect(await Promise.all([project.rows('order-status'), dlq('redrive'), dlq('list')])).toEqual([
      expectedRows(events),
      [{ job, redriven: 0 }],
      [],
    ])
  })

  test('a command that is cut short or overtaken redrives no letter twice, and loses none', async () => {
    const project = await exampleProject({ kafka }, {})
    const { engine, services } = project
    const job = project.name('job')
    const topics = jobTopics(job)
    await engine.createTopics(Object.values(topics).map((name) => ({ name, partitions: 1 })))
    const producer = await engine.openProducer(job)
    const keys = Array.from({ length: 600 }, (_, index) => `key-${index}.`)
    for (let from = 0; from < keys.length; from += 100) {
      const writer = new BatchWriter()
      for (const key of keys.slice(from, from + 100)) {
        const envelope = new Envelope(new Origin('orders', 0, 0, 0, undefined, 0, 0, ''), Buffer.alloc(5000))
        writer.append(deadLetterOf({ entry: 'step', key, envelope }, 'failed', Date.now()))
      }
      await producer.commit({
        writes: [{ topic: topics.deadLetterTopic, partition: 0, batches: writer.finish() }],
      })
    }
    await producer.close()

    const second = await DeadLetters.open(services, job)
    let overtook
    const overtaken = Object.create(engine)
    overtaken.openProducer = async (id) => {
      const real = await engine.openProducer(id)
      let commits = 0
      const commit = async (transaction) => {
        if (++commits === 2) overtook = await second.redrive({ keys: [keys[0], keys[599]] })
        return real.commit(transaction)
      }
      return { commit, close: () => real.close() }
    }
    const first = await DeadLetters.open({ ...services, engine: overtaken }, job)
    await expect(first.redrive({})).rejects.toThrow(/Another command[^]*At least [1-9]\d* letters/)
    expect(overtook).toBe(1)
    await second.redrive({})

    const sent = await readAll(engine, { topic: topics.shuffleTopic, partition: 0 })
    const order = sent.map(({ value }) => /key-\d+\./.exec(value.toString('latin1'))[0])
    expect(order).toHaveLength(600)
    expect(order.filter((key) => key !== keys[599])).toEqual(keys.slice(0, 599))
    const control = await readAll(engine, { topic: topics.controlTopic, partition: 0 })
    expect(JSON.parse(control.at(-1).value).entry.ranges).toHaveLength(2)
  })
}
