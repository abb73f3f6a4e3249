import type { Row } from '../contract.js'
import { h, type Child } from './dom.js'
import { time, UNKNOWN } from './format.js'
import { badge, contentOf, folded, type Column, type Tone } from './widgets.js'

/** The part of `SagaRow` that is shown. */
interface Saga {
  readonly status: string
  readonly why: string | null
  readonly steps: readonly { name: string; outcome: string }[]
}

const TONES: Readonly<Record<string, Tone>> = {
  running: 'busy',
  pending: 'busy',
  completed: 'good',
  succeeded: 'good',
  compensating: 'warn',
  needs_attention: 'bad',
  failed: 'bad',
  timed_out: 'bad',
}

export const SAGA_COLUMNS: readonly Column<Row>[] = [
  ['Status', ofSaga(({ status }) => badge(TONES[status] ?? 'plain', sagaWord(status)))],
  [
    'Steps',
    ofSaga(({ steps }) =>
      h(
        'div',
        { class: 'buttons' },
        steps.map(({ name, outcome }) => badge(TONES[outcome] ?? 'plain', `${name}: ${sagaWord(outcome)}`)),
      ),
    ),
  ],
  ['Why it turned back', ofSaga(({ why }) => why ?? UNKNOWN), 'data'],
  ['Updated', ({ timestamp }) => time(timestamp), 'time'],
  ['Row', (row) => folded('JSON', contentOf(row))],
]

export function sagaWord(symbol: string): string {
  return symbol.replace('_', ' ')
}

function ofSaga(cell: (saga: Saga) => Child): (row: Row) => Child {
  // A row that is too long is cut short, and no longer JSON.
  return ({ json }) => (json?.endsWith('}') ? cell(JSON.parse(json) as Saga) : UNKNOWN)
}
