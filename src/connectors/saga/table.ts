import { checkOptions } from '../../base/options.js'
import { avro } from '../../declarations/schema.js'
import { isChannel, table, type Table } from '../../declarations/topic.js'

const STATUSES = [
  'unstarted',
  'running',
  'completed',
  'compensating',
  'compensated',
  'needs_attention',
] as const
const OUTCOMES = [
  'waiting',
  'pending',
  'succeeded',
  'failed',
  'timed_out',
  'abandoned',
  'skipped',
  'compensating',
  'compensated',
] as const

export interface SagaStepRow {
  name: string
  outcome: (typeof OUTCOMES)[number]
  /** When the outcome last changed. Times are ISO text, in UTC. */
  at: string | null
  /** What went wrong in this step. */
  why: string | null
  /** How often its compensation has been sent. */
  compensations: number
}

export interface SagaRow {
  status: (typeof STATUSES)[number]
  /** The step that it is waiting for, or that needs attention. */
  step: string | null
  /** Why it turned back. */
  why: string | null
  started_at: string | null
  updated_at: string
  steps: SagaStepRow[]
}

/** Holds the format's version, and is how any tool can tell a saga's table. */
const RECORD_NAME = 'weir.saga.v1.Saga'

export const optional = (name: string, type: string): object => ({ name, type: ['null', type] })

const ROW = avro<SagaRow>({
  type: 'record',
  name: RECORD_NAME,
  fields: [
    { name: 'status', type: { type: 'enum', name: 'Status', symbols: STATUSES } },
    optional('step', 'string'),
    optional('why', 'string'),
    optional('started_at', 'string'),
    { name: 'updated_at', type: 'string' },
    {
      name: 'steps',
      type: {
        type: 'array',
        items: {
          type: 'record',
          name: 'Step',
          fields: [
            { name: 'name', type: 'string' },
            { name: 'outcome', type: { type: 'enum', name: 'Outcome', symbols: OUTCOMES } },
            optional('at', 'string'),
            optional('why', 'string'),
            { name: 'compensations', type: 'int' },
          ],
        },
      },
    },
  ],
})

/** Declares the table that shows where each saga is. */
export function sagaTable<const Name extends string>(
  name: Name,
  options: { readonly partitions?: number } = {},
): Table<Name, SagaRow> {
  checkOptions(`sagaTable('${name}')`, options, ['partitions'])
  return table(name, ROW, options)
}

export function isSagaTable(value: unknown): value is Table<string, SagaRow> {
  return (
    isChannel(value) &&
    value.kind === 'table' &&
    (value.schema.definition as { name?: string }).name === RECORD_NAME
  )
}
