import { setTimeout as sleep } from 'node:timers/promises'
import { fromRedisStream } from 'weir-streams/redis'
import { bridged } from '../schemas/topics.js'

const { STALL, WRITING } = process.env

function map({ data, fields }) {
  if (STALL && String(data) === 'second') throw new Error('stalled')
  return { text: `${data} ${fields.from}` }
}

const entry = (id) => ({
  id,
  key: 'k',
  data: Buffer.from(id),
  fields: [{ name: 'from', value: Buffer.from('afar') }],
})

/** Stands in for Redis, and delivers the first entry again in every run. */
function intake() {
  const entries = (WRITING ? ['first', 'second'] : ['first', 'third']).map(entry)
  return { read: () => sleep(50, entries.splice(0)), acknowledge: async () => {}, close: async () => {} }
}

export default {
  ...fromRedisStream({ name: 'bridge', stream: 's', to: bridged, within: '36500d', map }),
  intake,
}
