import { avro, topic } from 'weir-streams'
import { sagaTable } from 'weir-streams/saga'

const fields = ['event_id', 'key', 'text'].map((name) => ({ name, type: 'string' }))
const Event = avro({ type: 'record', name: 'Event', fields })

export const starts = topic('starts', Event, { partitions: 1 })
export const commands = topic('commands', Event, { partitions: 1 })
export const replies = topic('replies', Event, { partitions: 1 })
export const bridged = topic('bridged', Event, { partitions: 1 })
export const loaded = topic('loaded', Event, { partitions: 1 })
export const sagas = sagaTable('sagas')
