/** Counts things by the second in which each began to wait, to tell the oldest without looking at them all. */
export class Ages {
  size = 0
  private readonly counts = new Map<number, number>()
  /** Nothing is older. It is only moved up when it is asked for. */
  private floor = Infinity

  /** Rounded down to the second, or undefined if nothing waits. */
  get oldest(): number | undefined {
    const { counts } = this
    if (this.size === 0) return undefined
    for (let steps = counts.size; steps > 0 && !counts.has(this.floor); steps--) this.floor++
    if (!counts.has(this.floor)) this.floor = [...counts.keys()].reduce((a, b) => Math.min(a, b))
    return this.floor * 1000
  }

  add(time: number): void {
    const second = Math.floor(time / 1000)
    this.counts.set(second, (this.counts.get(second) ?? 0) + 1)
    if (this.size++ === 0 || second < this.floor) this.floor = second
  }

  remove(time: number): void {
    const second = Math.floor(time / 1000)
    const left = this.counts.get(second)! - 1
    if (left > 0) this.counts.set(second, left)
    else this.counts.delete(second)
    this.size--
  }
}
