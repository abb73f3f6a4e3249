import type { Input } from './checker.js'
import type { Random } from './random.js'

export const PARTITIONS = { narrow: 6, wide: 12, visits: 6, rows: 12, ordered: 12, joined: 6, fired: 6 }
export const JOBS = { sequence: ['narrow', 'wide'], lookup: ['visits', 'rows', 'ordered'] }
export const TABLES = ['chains', 'counts']
/** A visit to it is dead-lettered at its deadline. */
export const NO_ROW = 'nowhere'

/** Makes the input. Versions of a key are spread over two topics, and some come several batches late. */
export class Workload {
  made = 0
  private readonly versions = new Map<string, number>()
  private late: Input[] = []

  constructor(private readonly random: Random) {}

  /** The next version of each key, less those held back, and some that were held back before. */
  events(keys: string[]): Input[] {
    const { random } = this
    const waiting = this.late
    this.late = []
    const fresh = keys.map((key) => this.next(random.oneIn(2) ? 'narrow' : 'wide', key))
    return [
      ...fresh.filter((event) => !(random.oneIn(8) && this.late.push(event))),
      ...waiting.filter((event) => random.oneIn(3) || !this.late.push(event)),
    ]
  }

  /** What is still held back. */
  rest(): Input[] {
    return this.late.splice(0)
  }

  /** Events for both jobs. Rows come last, so that some visits have to wait for theirs. */
  batch(): Input[] {
    const { random } = this
    const some = (count: number, kind: string, keys: number) =>
      Array.from({ length: count }, () => `${kind}${random.between(1, keys)}`)
    const rows = some(3, 'row', 30).map((key) => this.next('rows', key))
    const known = [...this.versions.keys()].filter((key) => key.startsWith('row'))
    const visits = some(15, 'visitor', 60).map((key) => {
      const row = random.oneIn(2) ? random.pick(rows).key : random.pick(known)
      const due = random.oneIn(3) ? Date.now() + random.between(0, 3000) : 0
      return { ...this.next('visits', key), row, row_version: this.versions.get(row)!, due }
    })
    if (random.oneIn(5))
      visits.push({ ...this.next('visits', `stray${this.made}`), row: NO_ROW, row_version: 1 })
    return [...this.events([...some(15, 'busy', 40), ...some(15, 'quiet', 3000)]), ...visits, ...rows]
  }

  private next(topic: string, key: string): Input {
    const version = (this.versions.get(key) ?? 0) + 1
    this.versions.set(key, version)
    return { topic, key, version, n: ++this.made, row: '', row_version: 0, due: 0 }
  }
}
