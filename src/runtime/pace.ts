const MOST_UNITS = 512
const QUICK_MS = 250

/** How many units to put into a pipeline with asynchronous operators before waiting for it to drain. */
export class Pace {
  private size = 1
  private last = { size: 0, ms: Infinity }
  private careful = 0

  constructor(
    private readonly synchronous: boolean,
    private readonly timeoutMs: number,
  ) {}

  get limit(): number {
    return this.synchronous ? MOST_UNITS : this.careful > 0 ? 1 : this.size
  }

  /** One of the last `count` units failed. They go again one by one, to find out which. */
  beCareful(count: number): void {
    this.careful = count
    this.size = Math.ceil(this.size / 4)
  }

  ended(size: number, ms: number): void {
    if (this.careful > 0) return void this.careful--
    // If twice the units took hardly longer, they run side by side, and more will pay.
    const parallel = size > this.last.size && ms < this.last.ms * 1.5
    if (ms > this.timeoutMs / 4) this.size = Math.ceil(size / 2)
    else if (size === this.size && (ms < Math.min(QUICK_MS, this.timeoutMs / 8) || parallel)) {
      this.size = Math.min(size * 2, MOST_UNITS)
    }
    this.last = { size, ms }
  }
}
