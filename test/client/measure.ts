// Prints the figures in docs/client.md: `npx jiti test/client/measure.ts`, after a build.
import { randomUUID } from 'node:crypto'
import { avro, table, topic } from '../../dist/index.js'
import { createClient } from '../../dist/client/index.js'

const fields = ['event_id', 'key', 'text'].map((name) => ({ name, type: 'string' }))
const schema = avro({ type: 'record', name: 'Note', fields })
const [notes, rows] = [topic(`notes-${randomUUID()}`, schema), table(`rows-${randomUUID()}`, schema)]
const note = (index) => ({ key: `key-${index}`, text: 'x'.repeat(60) })
const weir = await createClient({ createTopics: true })

async function time(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

async function median(work, before = (index) => index) {
  const times = []
  for (let index = 0; index < 300; index++) {
    await before(index)
    times.push(await time(() => work(index)))
  }
  return `${times.sort((a, b) => a - b)[150].toFixed(2)} ms`
}

async function rate(work, total = 200_000) {
  let next = 0
  const caller = async () => {
    while (next < total) await work(next++)
  }
  const ms = await time(() => Promise.all(Array.from({ length: 1000 }, caller)))
  return `${Math.round(total / ms)},000 a second`
}

const get = (index) => weir.get(rows, `key-${index}`)
console.log('publish, one at a time:', await median((index) => weir.publish(notes, note(index))))
console.log('publish, 1,000 callers:', await rate((index) => weir.publish(notes, note(index))))
await rate((index) => weir.publish(rows, note(index)))
console.log('first get:', `${Math.round(await time(() => get(0)))} ms`)
console.log('later get:', await median(get))
console.log('get after a write:', await median(get, (index) => weir.publish(rows, note(index))))
console.log('get, 1,000 callers:', await rate(get))
await weir.close()
