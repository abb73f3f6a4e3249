import { avro } from '../../declarations/schema.js'
import { optional } from './table.js'

export const FORMAT = 1

/** What is known of one step. Facts are only ever added, so repeats and the order of replies change none. */
export interface StepState {
  name: string
  sent: boolean
  /** The value of its first success. */
  reply: Buffer | null
  failed: boolean
  timedOut: boolean
  /** How often its compensation has been sent. */
  attempts: number
  /** Its compensation has succeeded. */
  undone: boolean
  /** When it times out, or its compensation is sent again. */
  due: number | null
  at: number | null
  why: string | null
}

export interface SagaState {
  format: number
  /** The value that started it. Null while only replies have come. */
  start: Buffer | null
  startId: string
  startedAt: number | null
  updatedAt: number
  /** Of its row. */
  version: number
  /** Why it turned back. Once set, it stays. */
  why: string | null
  /** The steps that were declared when it started. */
  steps: StepState[]
}

const fields = (type: string, ...names: string[]): object[] => names.map((name) => ({ name, type }))

export const STATE = avro<SagaState>({
  type: 'record',
  name: 'weir.saga.State',
  fields: [
    ...fields('int', 'format'),
    ...fields('string', 'startId'),
    ...fields('long', 'updatedAt', 'version'),
    optional('start', 'bytes'),
    optional('startedAt', 'long'),
    optional('why', 'string'),
    {
      name: 'steps',
      type: {
        type: 'array',
        items: {
          type: 'record',
          name: 'StepState',
          fields: [
            ...fields('string', 'name'),
            ...fields('boolean', 'sent', 'failed', 'timedOut', 'undone'),
            ...fields('int', 'attempts'),
            optional('reply', 'bytes'),
            optional('due', 'long'),
            optional('at', 'long'),
            optional('why', 'string'),
          ],
        },
      },
    },
  ],
})

export function blankSaga(): SagaState {
  return {
    format: FORMAT,
    start: null,
    startId: '',
    startedAt: null,
    updatedAt: 0,
    version: 0,
    why: null,
    steps: [],
  }
}

export function blankStep(name: string): StepState {
  return {
    name,
    sent: false,
    reply: null,
    failed: false,
    timedOut: false,
    attempts: 0,
    undone: false,
    due: null,
    at: null,
    why: null,
  }
}
