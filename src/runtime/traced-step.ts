import { tracing, type Scene } from '../tracing/index.js'
import type { Outbox } from './outbox.js'
import { headersFrom } from './outgoing.js'
import type { TaskStep } from './task-step.js'

/** If tracing is on, makes what leaves a step carry its trace on. If not, the step stays as quick as it is. */
export function traceStep<Out>(step: TaskStep<Out>, scene: Scene, outbox: Outbox): void {
  const traces = tracing
  if (!traces) return
  if (!step.options.stateless) step.emit = traces.resuming(scene, `resume ${step.name}`, step.emit.bind(step))
  const publish = step.publish.bind(step)
  step.publish = (topic, value, cause, ordinal) =>
    outbox.withHeaders(headersFrom(traces.causedBy(cause)), () => publish(topic, value, cause, ordinal))
}
