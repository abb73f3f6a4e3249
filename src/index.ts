export { avro, type Schema } from './declarations/schema.js'
export { table, topic, type Table, type Topic } from './declarations/topic.js'
