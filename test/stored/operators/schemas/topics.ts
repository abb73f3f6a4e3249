import { avro, table, topic } from 'weir-streams'

const record = (name, fields) =>
  avro({ type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) })

const Event = record('Event', {
  event_id: 'string',
  key: 'string',
  version: 'long',
  text: 'string',
  at: 'long',
})
export const Trace = record('Trace', { seen: 'string' })

export const events = topic('events', Event, { time: 'at', partitions: 2 })
export const menus = topic('menus', Event, { partitions: 2 })
export const labels = table('labels', Trace, { partitions: 2 })
export const ordered = table('ordered', Trace)
export const windows = table('windows', Trace)
export const traces = table('traces', Trace)
export const copies = table('copies', Trace)
