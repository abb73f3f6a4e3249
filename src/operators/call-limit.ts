/** What holds for the calls of all a job's operators. */
export interface CallTerms {
  readonly job: string
  readonly limit: CallLimit | undefined
}

/** A thread's part of a job's `limits.calls`, which all its operators share. They take turns for a free place. */
export class CallLimit {
  private inFlight = 0
  private readonly waiting = new Set<() => void>()

  constructor(private readonly most: number) {}

  /** If there is no room, `retry` is called when there may be. */
  hasRoom(retry: () => void): boolean {
    if (this.inFlight < this.most) return true
    this.waiting.add(retry)
    return false
  }

  started(): void {
    this.inFlight++
  }

  ended(): void {
    this.inFlight--
    for (const retry of this.waiting) {
      if (this.inFlight >= this.most) return
      this.waiting.delete(retry)
      retry()
    }
  }
}
