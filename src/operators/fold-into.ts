import type { OperatorFunction } from 'rxjs'
import { BadRecord } from '../base/errors.js'
import { badOption, checkFunction } from '../base/options.js'
import type { Change, DeepReadonly, Message, NoExtraFields } from '../declarations/message.js'
import { isChannel, type Table } from '../declarations/topic.js'
import { operator, ORIGIN, type Rows, type Step } from './step.js'

/** What a fold returns: the new row, `null` to delete it, or `undefined` to change nothing. */
export type Folded<Row> = DeepReadonly<Row> | null | undefined

/** Keeps a row for each key in `table`, and emits each change. */
export function foldInto<Name extends string, Row, M extends Message, const R extends Folded<Row>>(
  table: Table<Name, Row>,
  fold: ((row: DeepReadonly<Row> | undefined, message: M) => R) & NoInfer<NoExtraFields<R, Row>>,
): OperatorFunction<M, Change<Row, Name>> {
  checkTable('foldInto()', table)
  checkFunction('The second argument of foldInto()', fold)
  return operator<M, Change<Row, Name>>({ kind: 'foldInto', name: table.name, writes: table }, (step) => {
    const rows = step.rows(table)
    return (message) => {
      const previous = rows.get(message.key) as DeepReadonly<Row> | undefined
      changeRow(step, table, rows, message, message.key, previous, fold(previous, message))
    }
  })
}

/** Stores what a fold returned for `key`, and emits the change if there is one. */
export function changeRow<Name extends string, Row>(
  step: Step<Change<Row, Name>>,
  table: Table<Name, Row>,
  rows: Rows<Row>,
  cause: Message,
  key: string,
  previous: DeepReadonly<Row> | undefined,
  row: unknown,
): void {
  if (row === undefined || (row === null && previous === undefined)) return
  if (row instanceof Promise) {
    row.catch(() => {})
    throw new BadRecord(`the fold into ${table.name} returned a promise. It must not be async`)
  }
  if (row === null) rows.delete(key, cause.version)
  else rows.put(key, row as Row, cause.version)
  step.count('folded')
  const change = {
    key,
    value: row as DeepReadonly<Row> | null,
    previous,
    version: cause.version,
    id: cause.id,
    timestamp: cause.timestamp,
    headers: cause.headers,
    topic: table.name,
    partition: cause.partition,
    offset: cause.offset,
    [ORIGIN]: (cause as { [ORIGIN]?: unknown })[ORIGIN],
  }
  step.emit(change)
}

export function checkTable(where: string, table: unknown): void {
  if (!isChannel(table) || table.kind !== 'table')
    throw badOption(`The first argument of ${where}`, 'a table()', table)
}
