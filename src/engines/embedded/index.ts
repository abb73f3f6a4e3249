import type { Engine } from '../../ports/engine.js'
import type { ManagedRegistry } from '../../ports/registry.js'
import { EmbeddedEngine } from './engine.js'
import { EmbeddedRegistry } from './registry.js'
import { Store } from './store.js'

/** Opens the log in a folder, creating it if need be. Threads and processes may share the folder. */
export function openEmbeddedEngine(dir: string): Engine {
  return new EmbeddedEngine(new Store(dir))
}

/** Opens the schemas in a folder, which may be the engine's. */
export function openEmbeddedRegistry(dir: string): ManagedRegistry {
  return new EmbeddedRegistry(new Store(dir))
}
