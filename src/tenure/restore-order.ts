/** A restore that has waited this long for its next slice is not keeping the thread busy. */
const STARVED_MS = 20

/**
 * Lets a thread's restores go one after another, so that each task starts as soon as it can and the last no later.
 * Where the first is waiting for the network, the others go on.
 */
export class RestoreOrder {
  private readonly line = new Map<object, (() => void) | undefined>()
  private starving: NodeJS.Timeout | undefined
  private starved = false

  /** Resolves when the restore may apply a slice. It is in line from its first call until it leaves. */
  turnOf(restore: object): Promise<void> | undefined {
    const { line } = this
    if (!line.has(restore)) line.set(restore, undefined)
    if (line.keys().next().value === restore) return void this.watchFirst()
    return this.starved ? undefined : new Promise((resolve) => line.set(restore, resolve))
  }

  leave(restore: object): void {
    const { line } = this
    const wasFirst = line.keys().next().value === restore
    line.delete(restore)
    if (!wasFirst) return
    this.watchFirst()
    line.values().next().value?.()
  }

  private watchFirst(): void {
    clearTimeout(this.starving)
    this.starved = false
    if (this.line.size === 0) return
    // From when the slice has been applied.
    this.starving = setTimeout(() => {
      this.starving = setTimeout(() => {
        this.starved = true
        for (const resume of this.line.values()) resume?.()
      }, STARVED_MS)
    })
  }
}
