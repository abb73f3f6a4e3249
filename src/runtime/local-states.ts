import { Disk } from '../state/disk.js'
import { stateFile } from '../state/files.js'
import { State } from '../state/state.js'

/** The states that one thread has of a job's partitions. They stay warm from one generation to the next. */
export class LocalStates {
  private readonly disks = new Map<number, Disk>()
  /** Those that no task is using, and whose memory holds only what is committed. */
  private readonly resting = new Map<number, State>()

  constructor(private readonly folder: string) {}

  take(partition: number): State {
    const disk = this.disks.get(partition) ?? new Disk(stateFile(this.folder, partition))
    const state = this.resting.get(partition) ?? new State(disk)
    this.disks.set(partition, disk)
    this.resting.delete(partition)
    return state
  }

  /** A state that is not put back starts from its disk next time. */
  putBack(partition: number, state: State): void {
    this.resting.set(partition, state)
  }

  /** Saves and closes all but those to `keep`. None may be in use. */
  async release(keep: readonly number[]): Promise<void> {
    for (const [partition, disk] of this.disks) {
      if (keep.includes(partition)) continue
      const state = this.resting.get(partition)
      this.resting.delete(partition)
      this.disks.delete(partition)
      if (state?.unsaved) state.save(Infinity)
      await disk.close()
    }
  }
}
