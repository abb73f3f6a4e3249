import type { Rows } from '../operators/step.js'
import { isVouching, labelOf, NO_VERSION, versionIn } from '../records/row-label.js'
import type { PassedVersions } from './passed-versions.js'
import type { LabelledValues } from './store.js'

/** A table's rows in one task. Each is labelled with the version of the message that made it. */
export class TableRows<Row> implements Rows<Row> {
  /** Set if these rows vouch for the versions that an operator has let through. */
  vouchesFor: PassedVersions | undefined = undefined

  constructor(private readonly values: LabelledValues<Row>) {}

  get(key: string): Row | undefined {
    return this.values.label(key) === undefined ? undefined : this.values.value()
  }

  writtenAt(key: string): number | undefined {
    return this.values.writtenAt(key)
  }

  put(key: string, row: Row, version?: number): void {
    const vouching = this.vouchesFor?.claim(key, version) ?? false
    if (!vouching) this.stopVouching(key)
    this.values.put(key, labelOf(version, vouching), row)
  }

  delete(key: string, version?: number): void {
    this.stopVouching(key)
    this.values.delete(key, labelOf(version, false))
  }

  scan(visit: (key: string, writtenAt: number) => void): void {
    this.values.scan(visit)
  }

  vouchedVersion(key: string): number | undefined {
    const label = this.values.label(key) ?? NO_VERSION
    return isVouching(label) ? versionIn(label) : undefined
  }

  private stopVouching(key: string): void {
    if (this.vouchesFor && this.vouchedVersion(key) !== undefined) this.vouchesFor.keep(key)
  }
}
