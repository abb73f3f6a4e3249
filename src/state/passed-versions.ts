import type { Store } from '../operators/step.js'
import type { TableRows } from './rows.js'

/** A store of passed versions, and the table whose rows may vouch for them. */
export interface Voucher {
  readonly store: string
  readonly table: string
}

/**
 * The last version that an operator has let through, for each key. Mostly that message goes on to write a row,
 * which is labelled with the same version. Such a row vouches for it, and the version is not stored again:
 * one cell and one changelog record do for both.
 */
export class PassedVersions {
  rows: TableRows<unknown> | undefined = undefined
  /** The message that is passing, until a row has claimed it. */
  private passingKey: string | undefined = undefined
  private passingVersion = 0

  /** Unless it is `vouchable`, only rows that vouch already are heeded. */
  constructor(
    private readonly own: Store<number>,
    readonly vouchable: boolean,
  ) {}

  get(key: string): number | undefined {
    const own = this.own.get(key)
    const vouched = this.rows?.vouchedVersion(key)
    return own === undefined || (vouched !== undefined && vouched > own) ? vouched : own
  }

  /** The message must be emitted between this and `end`. */
  begin(key: string, version: number): void {
    this.passingKey = key
    this.passingVersion = version
  }

  end(): void {
    if (this.passingKey !== undefined) this.own.put(this.passingKey, this.passingVersion)
    this.passingKey = undefined
  }

  /** Whether a row of this key and version is that of the passing message. If so, it must now vouch for it. */
  claim(key: string, version: number | undefined): boolean {
    if (key !== this.passingKey || version !== this.passingVersion || version < 0 || !this.vouchable)
      return false
    this.passingKey = undefined
    return true
  }

  /** Stores the key's version, as its row is about to stop vouching for it. */
  keep(key: string): void {
    this.own.put(key, this.get(key)!)
  }
}
