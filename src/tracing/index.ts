import type { Scene, Tracing } from './tracing.js'

export type { Scene }

/** Where every copy of @opentelemetry/api keeps what an SDK has registered. */
const REGISTERED = Symbol.for('opentelemetry.js.api.1')

/** Unset unless this thread has an SDK. Look at it when a pipeline is built, and not for each message. */
export let tracing: Tracing | undefined

/** Turns tracing on if an SDK is registered by now. If none is, it loads nothing and gives undefined. */
export function startTracing(): Promise<Tracing> | undefined {
  if (!(globalThis as { [REGISTERED]?: { trace?: unknown } })[REGISTERED]?.trace) return undefined
  return import('./tracing.js').then(({ Tracing }) => (tracing ??= new Tracing()))
}
