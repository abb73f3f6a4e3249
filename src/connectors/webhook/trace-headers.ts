import { subscribe } from 'node:diagnostics_channel'
import { tracing } from '../../tracing/index.js'

let subscribed = false

/** The active span's headers, as names and values in turn. None while tracing is off. */
export function traceHeaders(): string[] {
  if (!tracing) return []
  if (!subscribed) subscribe('undici:request:create', dropRepeats)
  subscribed = true
  return Object.entries(tracing.active()).flat()
}

/** OpenTelemetry's instrumentation of undici adds its own headers, and a receiver ignores a `traceparent` given twice. */
function dropRepeats(message: unknown): void {
  const { headers } = (message as { request: { headers: unknown } }).request
  if (!Array.isArray(headers) || !headers.includes('weir-sequence')) return
  for (const name of ['traceparent', 'tracestate']) {
    const places = headers.flatMap((entry, at) => (at % 2 === 0 && entry === name ? [at] : []))
    if (places.length > 1) headers.splice(places[0]!, 2)
  }
}
