import type { Container } from 'inversify'
import { messageOf, WeirError } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import type { ServiceId } from '../declarations/token.js'

const resolved = new Map<Container | undefined, Map<ServiceId, Promise<unknown>>>()

/** The services that a job asks for. Each is resolved once in a thread, whatever its scope in the container. */
export async function inject(
  wanted: Job['inject'],
  container: Container | undefined,
): Promise<Record<string, unknown>> {
  const known = resolved.get(container) ?? new Map<ServiceId, Promise<unknown>>()
  resolved.set(container, known)
  const services: Record<string, unknown> = {}
  for (const [name, id] of Object.entries(wanted)) {
    if (!known.has(id)) known.set(id, resolve(id, container))
    services[name] = await known.get(id)!.catch((error: unknown) => {
      throw new WeirError(`cannot inject ${name}: ${messageOf(error)}`)
    })
  }
  return services
}

async function resolve(id: ServiceId, container: Container | undefined): Promise<unknown> {
  if (container?.isBound(id)) return container.getAsync(id)
  // A class that takes nothing needs no binding.
  if (typeof id === 'function' && id.length === 0) return new (id as new () => unknown)()
  const name = typeof id === 'symbol' ? `token('${id.description}')` : id.name
  throw new Error(
    `nothing is bound to ${name}. Bind it in an inversify Container, and give that to defineConfig({ container }) in weir.config.ts.`,
  )
}
