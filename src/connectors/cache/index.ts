export { Cache, memoryCache, type CacheOptions, type Changed } from './cache.js'
export { invalidate, type InvalidateOptions } from './invalidate.js'
export type { Loader, LoadOptions } from './load.js'
