import { refusePromise } from '../base/callbacks.js'
import type { Change, DeepReadonly, Message } from '../declarations/message.js'
import type { Table } from '../declarations/topic.js'
import { expiring } from './expiry.js'
import { timeText } from './facts.js'
import { ORIGIN, type Rows, type Step } from './step.js'

/** What a fold returns: the new row, `null` to delete it, or `undefined` to change nothing. */
export type Folded<Row> = DeepReadonly<Row> | null | undefined

/** An operator's hold on its table. Rows expire if the table says so, and every change is reported. */
export class TableWriter<Name extends string, Row> {
  private readonly rows: Rows<Row>
  private readonly versioned: boolean

  constructor(
    private readonly step: Step<unknown>,
    private readonly table: Table<Name, Row>,
    private readonly changed: (change: Change<Row, Name>) => void,
    {
      lifetimeMs = table.expireAfterMs,
      versioned = true,
      mayExpire,
      ownerOf = (rowKey) => rowKey,
    }: {
      lifetimeMs?: number
      /** Whether a row takes the version of the message that made it. */
      versioned?: boolean
      mayExpire?: (key: string) => boolean
      ownerOf?: (rowKey: string) => string
    } = {},
  ) {
    this.versioned = versioned
    this.rows = expiring(step, step.rows(table), lifetimeMs, (key) => {
      if (mayExpire?.(key) === false) return
      step.count('expired')
      this.write(key, this.get(key), null, step.invent(key, null, `${key}@${this.rows.writtenAt(key)}`))
    })
    step.explains((key) => {
      const found: [string, number][] = []
      this.rows.scan(
        (rowKey, since) => (rowKey === key || ownerOf(rowKey) === key) && found.push([rowKey, since]),
      )
      return found.sort().map(([rowKey, since]) => ({
        kind: 'row',
        text: `The row ${JSON.stringify(rowKey)} of ${table.name} last changed at ${timeText(since)}.`,
        details: { table: table.name, rowKey, since, value: this.get(rowKey) },
      }))
    })
  }

  get(key: string): DeepReadonly<Row> | undefined {
    return this.rows.get(key) as DeepReadonly<Row> | undefined
  }

  /** Stores what a fold returned. */
  fold(key: string, previous: DeepReadonly<Row> | undefined, row: unknown, cause: Message): void {
    if (row === undefined || (row === null && previous === undefined)) return
    refusePromise(row, `the fold into ${this.table.name}`)
    this.step.count('folded')
    this.write(key, previous, row as Row | null, cause)
  }

  private write(key: string, previous: DeepReadonly<Row> | undefined, row: Row | null, cause: Message): void {
    const version = this.versioned ? cause.version : undefined
    if (row === null) this.rows.delete(key, version)
    else this.rows.put(key, row, version)
    const change = {
      key,
      value: row as DeepReadonly<Row> | null,
      previous,
      version,
      id: cause.id,
      timestamp: cause.timestamp,
      headers: cause.headers,
      topic: this.table.name,
      partition: cause.partition,
      offset: cause.offset,
      [ORIGIN]: (cause as { [ORIGIN]?: unknown })[ORIGIN],
    }
    this.changed(change)
  }
}
