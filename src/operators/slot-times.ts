/** When each of a key's slots was filled. Most keys have just one, and are spared a `Map`. */
export class SlotTimes {
  private slot: number | undefined
  private others: Map<number, number> | undefined = undefined

  constructor(
    slot: number,
    private time: number,
  ) {
    this.slot = slot
  }

  get isEmpty(): boolean {
    return this.slot === undefined && !this.others?.size
  }

  get(slot: number): number | undefined {
    return slot === this.slot ? this.time : this.others?.get(slot)
  }

  has(slot: number): boolean {
    return this.get(slot) !== undefined
  }

  /** The slot must be empty. */
  add(slot: number, time: number): void {
    if (this.slot !== undefined) return void (this.others ??= new Map<number, number>()).set(slot, time)
    this.slot = slot
    this.time = time
  }

  delete(slot: number): void {
    if (slot === this.slot) this.slot = undefined
    else this.others?.delete(slot)
  }

  /** In no order. */
  entries(): [slot: number, time: number][] {
    const others = [...(this.others ?? [])]
    return this.slot === undefined ? others : [[this.slot, this.time], ...others]
  }
}
