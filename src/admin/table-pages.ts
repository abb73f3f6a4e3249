import { whenReady } from '../base/errors.js'
import { keyOf, showRecord, sourceOf, type ShownRecord } from '../client/shown-record.js'
import type { Table } from '../declarations/topic.js'
import type { Services } from '../project/services.js'
import { RecordCursor } from '../records/record-cursor.js'
import { TopicTail } from './topic-tail.js'

/** A map's entry, a row's object and two strings' headers. */
const ROW_OVERHEAD = 160

/** The body is copied as text, which is compact and lets go of its batch. */
interface Row {
  readonly body: string
  readonly partition: number
  readonly offset: number
  readonly timestamp: number
  readonly group: string | undefined
}

export interface RowQuery {
  readonly prefix: string
  /** The `next` of the page before. */
  readonly after: string
  readonly group: string | undefined
  readonly limit: number
}

export interface RowPage {
  readonly rows: readonly ShownRecord[]
  readonly next: string | null
  /** Of the rows with the prefix: in all, and in each group. Null for a table that does not fit in memory. */
  readonly counts: { readonly all: number; readonly groups: Record<string, number> } | null
}

/**
 * A table's rows in the order of their keys. It keeps the rows of one range of keys up to date: all of them, if
 * they fit in `memoryBytes`. A page outside that range rereads the table.
 */
export class TablePages {
  /** By name: the key and the partition, as another producer may have written one key to several. */
  private readonly rows = new Map<string, Row>()
  private floor = ''
  private ceiling: string | undefined
  private used = 0
  private readonly tail: TopicTail

  /** `groupOf` sorts decoded rows into groups, which a query can count and choose. */
  constructor(
    private readonly codecs: Services['codecs'],
    private readonly table: Table,
    private readonly memoryBytes: number,
    private readonly groupOf?: (row: unknown) => string | undefined,
  ) {
    const clear = (): void => {
      this.rows.clear()
      this.ceiling = undefined
      this.used = 0
    }
    this.tail = new TopicTail(table.name, (at, partition) => this.take(at, partition), clear)
  }

  page(engine: Services['engine'], query: RowQuery): Promise<RowPage> {
    const { prefix, after, limit } = query
    return this.tail.inTurn(async () => {
      const found: [string, Row][] = []
      for (let from = after > prefix ? after : prefix; ;) {
        if (from < this.floor || !this.isBelowCeiling(from)) {
          this.floor = from
          this.tail.restart()
        }
        await this.tail.catchUp(engine)
        if (!this.isBelowCeiling(from)) continue
        found.push(...this.first(query, from, limit + 1 - found.length))
        if (found.length > limit || !this.ceiling?.startsWith(prefix)) break
        from = this.ceiling
      }
      const rows = await whenReady(() => found.slice(0, limit).map(([, row]) => this.show(row)))
      return { rows, next: found[limit]?.[0] ?? null, counts: this.count(prefix) }
    })
  }

  private isBelowCeiling(name: string): boolean {
    return this.ceiling === undefined || name < this.ceiling
  }

  /** One pass, which is far quicker than sorting a million keys. */
  private first({ prefix, group }: RowQuery, from: string, count: number): [string, Row][] {
    let names: string[] = []
    let bar: string | undefined
    this.rows.forEach((row, name) => {
      if ((bar !== undefined && name > bar) || name < from || !name.startsWith(prefix)) return
      if (group !== undefined && row.group !== group) return
      if (names.push(name) === 4 * count) bar = (names = names.sort().slice(0, count)).at(-1)
    })
    return names
      .sort()
      .slice(0, count)
      .map((name) => [name, this.rows.get(name)!])
  }

  private count(prefix: string): RowPage['counts'] {
    if (this.floor > prefix || this.ceiling !== undefined) return null
    const counts = { all: 0, groups: {} as Record<string, number> }
    if (prefix === '' && !this.groupOf) return { ...counts, all: this.rows.size }
    this.rows.forEach(({ group }, name) => {
      if (!name.startsWith(prefix)) return
      counts.all++
      if (group !== undefined) counts.groups[group] = (counts.groups[group] ?? 0) + 1
    })
    return counts
  }

  private take(at: RecordCursor, partition: number): void {
    const { offset, timestamp } = at
    // A record whose key cannot be read stands for itself, after all others.
    const name = `${keyOf(this.codecs, at, this.table) ?? `\uffff${offset}`}\0${partition}`
    if (name < this.floor || !this.isBelowCeiling(name)) return
    if (at.valueStart < 0) return this.remove(name)
    const group = this.groupOf?.(showRecord(this.codecs, sourceOf(this.table), partition, at).value)
    const body = at.bytes.toString('latin1', at.bodyStart, at.bodyEnd)
    const before = this.rows.get(name)
    this.used += body.length - (before?.body.length ?? -(ROW_OVERHEAD + name.length))
    this.rows.set(name, { body, partition, offset, timestamp, group })
    if (this.used > this.memoryBytes && this.rows.size > 1) this.dropUpperHalf()
  }

  private dropUpperHalf(): void {
    const upper = [...this.rows.keys()].sort().slice(this.rows.size >> 1)
    this.ceiling = upper[0]
    for (const name of upper) this.remove(name)
  }

  private remove(name: string): void {
    const row = this.rows.get(name)
    if (row) this.used -= ROW_OVERHEAD + name.length + row.body.length
    this.rows.delete(name)
  }

  private show({ body, partition, offset, timestamp }: Row): ShownRecord {
    const at = new RecordCursor().openBody(Buffer.from(body, 'latin1'), 0, body.length, offset, timestamp)
    return showRecord(this.codecs, sourceOf(this.table), partition, at)
  }
}
