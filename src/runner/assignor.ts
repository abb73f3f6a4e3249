export interface Claimant {
  readonly id: string
  /** The tasks that it ran last. */
  readonly owned: readonly number[]
  /** Those whose state it has on disk. */
  readonly saved: readonly number[]
}

/**
 * Shares tasks out evenly, and moves as few as that allows; one that must move goes where its state is, if it
 * can. Where two claimants say that they own a task, the earlier one keeps it.
 */
export function assignTasks(tasks: readonly number[], claimants: readonly Claimant[]): Map<string, number[]> {
  const shares = new Map(claimants.map(({ id }): [string, number[]] => [id, []]))
  const free = new Set(tasks)
  const least = Math.floor(tasks.length / claimants.length)
  let spare = tasks.length % claimants.length

  const give = (wanted: (claimant: Claimant) => Iterable<number>): void => {
    for (const most of [least, least + 1]) {
      for (const claimant of claimants) {
        const share = shares.get(claimant.id)!
        for (const task of wanted(claimant)) {
          if (share.length >= most || (share.length === least && spare === 0)) break
          if (free.delete(task) && share.push(task) > least) spare--
        }
      }
    }
  }
  give(({ owned }) => owned)
  give(({ saved }) => saved)
  give(() => free)
  for (const share of shares.values()) share.sort((a, b) => a - b)
  return shares
}
