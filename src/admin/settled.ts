import type { Control, ControlWriter, Section } from '../history/control.js'

/** Offsets per entry. It keeps an entry small however scattered the settled letters are. */
const BLOCK = 16_384

interface Block {
  /** Offsets mean nothing in a later dead-letter topic of the same name. */
  readonly topicId: string
  /** Ascending offsets, in pairs: the first of a settled range, and the one after its last. */
  readonly ranges: number[]
}

/** An entry's name is `<partition>:<block>`. */
export const SETTLED: Section<Block> = { prefix: 'dlq:', format: 1 }

/** The offsets of a dead-letter topic that were redriven or dropped. */
export class Settled {
  private readonly changed = new Set<string>()

  static async read(control: Control, topicId: string): Promise<Settled> {
    const blocks = [...(await control.read(SETTLED))].filter(([, block]) => block.topicId === topicId)
    return new Settled(topicId, new Map(blocks))
  }

  constructor(
    private readonly topicId: string,
    private readonly blocks = new Map<string, Block>(),
  ) {}

  /** The first offset, from this one on, that is not settled. */
  nextOpen(partition: number, offset: number): number {
    for (;;) {
      const ranges = this.blocks.get(nameOf(partition, offset))?.ranges ?? []
      const passed = countUpTo(ranges, offset)
      if (passed % 2 === 0) return offset
      offset = ranges[passed]!
    }
  }

  /** How many of the offsets from `from` up to `end` are not settled. */
  countOpen(partition: number, from: number, end: number): number {
    let open = end - from
    for (const [name, { ranges }] of this.blocks) {
      if (!name.startsWith(`${partition}:`)) continue
      for (let at = 0; at < ranges.length; at += 2)
        open -= Math.max(0, Math.min(ranges[at + 1]!, end) - Math.max(ranges[at]!, from))
    }
    return open
  }

  add(partition: number, from: number, end: number): void {
    for (let to; from < end; from = to) {
      to = Math.min(end, from - (from % BLOCK) + BLOCK)
      const name = nameOf(partition, from)
      if (!this.blocks.has(name)) this.blocks.set(name, { topicId: this.topicId, ranges: [] })
      const { ranges } = this.blocks.get(name)!
      const [first, last] = [countUpTo(ranges, from - 1), countUpTo(ranges, to)]
      ranges.splice(first, last - first, ...(first % 2 ? [] : [from]), ...(last % 2 ? [] : [to]))
      this.changed.add(name)
    }
  }

  saveTo(writer: ControlWriter): void {
    for (const name of this.changed) writer.set(SETTLED, name, this.blocks.get(name)!)
    this.changed.clear()
  }
}

function nameOf(partition: number, offset: number): string {
  return `${partition}:${Math.floor(offset / BLOCK)}`
}

function countUpTo(ascending: readonly number[], most: number): number {
  let [low, high] = [0, ascending.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (ascending[middle]! <= most) low = middle + 1
    else high = middle
  }
  return low
}
