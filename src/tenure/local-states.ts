import { warnRarely } from '../base/log.js'
import { Disk, DiskDamaged } from '../state/disk.js'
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
    const resting = this.resting.get(partition)
    this.disks.set(partition, disk)
    this.resting.delete(partition)
    if (resting && !resting.lost) return resting
    if (disk.damaged) {
      warnRarely(new DiskDamaged(disk.path).message)
      void disk.discard()
    }
    return new State(disk)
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
      try {
        if (state?.unsaved) state.save(Infinity)
      } catch (error) {
        if (!(error instanceof DiskDamaged)) throw error
      }
      await disk.close()
    }
  }
}
