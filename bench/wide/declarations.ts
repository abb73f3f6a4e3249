import { avro } from 'weir-streams'
import { ITEM, record, type Item } from '../operators/declarations.js'

const instant = { type: 'long', logicalType: 'timestamp-millis' }

const line = record('Line', {
  id: { type: 'string', logicalType: 'uuid' },
  title: 'string',
  price: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 },
  note: ['null', 'string', 'int'],
  shipped: ['null', record('Shipment', { at: instant, due: { type: 'int', logicalType: 'date' } })],
  tags: { type: 'map', values: 'string' },
})

/** An Item with a list of lines, which make it about 2 KB. */
export const NESTED = avro<Item>({
  type: 'record',
  name: 'NestedItem',
  fields: [
    ...(ITEM.definition as { fields: object[] }).fields,
    { name: 'lines', type: { type: 'array', items: line } },
  ],
})

export const SCHEMAS = { plain: ITEM, nested: NESTED }
export type Format = keyof typeof SCHEMAS

export const namesUnder = (prefix: string) => ({
  events: `${prefix}events`,
  totals: `${prefix}totals`,
  job: `${prefix}job`,
})
