import type { OperatorFunction } from 'rxjs'
import { checkFunction } from '../base/options.js'
import type { Change, DeepReadonly, Message, NoExtraFields } from '../declarations/message.js'
import { checkKind, type Table } from '../declarations/topic.js'
import { operator } from './operator.js'
import { TableWriter, type Folded } from './table-writer.js'

/** Keeps a row for each key in `table`, and emits each change. */
export function foldInto<Name extends string, Row, M extends Message, const R extends Folded<Row>>(
  table: Table<Name, Row>,
  fold: ((row: DeepReadonly<Row> | undefined, message: M) => R) & NoInfer<NoExtraFields<R, Row>>,
): OperatorFunction<M, Change<Row, Name>> {
  checkKind('The first argument of foldInto()', table, 'table')
  checkFunction('The second argument of foldInto()', fold)
  return operator<M, Change<Row, Name>>({ kind: 'foldInto', name: table.name, writes: table }, (step) => {
    const rows = new TableWriter(step, table, (change) => step.emit(change))
    return (message) => {
      const previous = rows.get(message.key)
      rows.fold(message.key, previous, fold(previous, message), message)
    }
  })
}
