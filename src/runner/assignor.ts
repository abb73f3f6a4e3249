export interface Claimant {
  readonly id: string
  /** The tasks that it ran last. */
  readonly owned: readonly number[]
  /** Those of which it kept a standby copy. */
  readonly followed: readonly number[]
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
  give(({ followed }) => followed)
  give(({ saved }) => saved)
  give(() => free)
  for (const share of shares.values()) share.sort((a, b) => a - b)
  return shares
}

/** Gives each task a standby on another member, such that the standbys of any one member's tasks can take over evenly. */
export function assignStandbys(
  shares: ReadonlyMap<string, readonly number[]>,
  claimants: readonly Claimant[],
): Map<string, number[]> {
  const standbys = new Map(claimants.map(({ id }): [string, number[]] => [id, []]))
  for (const [owner, tasks] of shares) {
    const others = claimants.filter(({ id }) => id !== owner)
    if (others.length === 0) break
    // The same as would happen if the owner died now. One that has just given a task up has its state too.
    const heirs = others.map(({ id, owned, followed, saved }) => {
      return { id, owned: shares.get(id)!, followed: [...followed, ...owned], saved }
    })
    const all = [...heirs.flatMap(({ owned }) => owned), ...tasks]
    heirs.sort((a, b) => standbys.get(a.id)!.length - standbys.get(b.id)!.length)
    for (const [heir, share] of assignTasks(all, heirs))
      standbys.get(heir)!.push(...share.filter((task) => tasks.includes(task)))
  }
  return standbys
}
