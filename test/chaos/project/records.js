// The Avro schemas of the jobs' records. The checker reads with them too.
const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
})

/** Every input. `n` is unique to the record, and an aborted one's is negative. */
export const INPUT = record('Input', {
  key: 'string',
  version: 'int',
  n: 'int',
  row: 'string',
  row_version: 'int',
  due: 'double',
})
/** Every published event. `detail` is a nonce, or the `n` of a joined row. */
export const RESULT = record('Result', { key: 'string', n: 'int', detail: 'string' })
/** Every table's row. */
export const TALLY = record('Tally', { count: 'int', digest: 'double' })
