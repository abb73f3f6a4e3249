import { addFigures, noFigures, type Figures } from '../runtime/tally.js'

/** How a job stands in one thread, or in several together. */
export interface HostStatus {
  readonly busy: boolean
  /** Of all that has been committed there. */
  readonly figures: Figures
  /** Messages that operators hold. */
  readonly waiting: number
  readonly tasks: number
  /** Those of the tasks that have yet to open. */
  readonly restoring: number
  /** For how long all its tasks have been open, with their thread answering. */
  readonly steadyMs: number
  readonly stateBytes: number
}

/** That of a thread which has no tasks of the job, or no longer has. */
export function noStatus(figures = noFigures()): HostStatus {
  return { busy: false, figures, waiting: 0, tasks: 0, restoring: 0, steadyMs: Infinity, stateBytes: 0 }
}

export function addStatus(a: HostStatus, b: HostStatus): HostStatus {
  return {
    busy: a.busy || b.busy,
    figures: addFigures({ ...a.figures }, b.figures),
    waiting: a.waiting + b.waiting,
    tasks: a.tasks + b.tasks,
    restoring: a.restoring + b.restoring,
    steadyMs: Math.min(a.steadyMs, b.steadyMs),
    stateBytes: a.stateBytes + b.stateBytes,
  }
}
