// The port to a region's cache. Beside each key it keeps a floor and a lease, and each call is atomic for a key.

/** The latest change of a key that the cache has heard of. */
export interface Floor {
  /** Rises when the row's job is rewound, and outranks the version. */
  readonly epoch: number
  /** `NO_VERSION` if the change had none. */
  readonly version: number
  /** The row was deleted, or no longer gives this key. */
  readonly gone: boolean
}

export interface StandingFloor extends Omit<Floor, 'epoch'> {
  readonly ageMs: number
  readonly leftMs: number
}

export interface Invalidation {
  readonly key: string
  readonly floor: Floor
}

export interface Stored {
  readonly bytes: Buffer
  readonly ttlMs: number
}

/** The right to load a key. It ends unless it is renewed, and an invalidation spoils it. */
export interface Lease {
  readonly floor: StandingFloor | undefined
  renew(): Promise<unknown>
  /** Ends it, and stores the value unless it had ended or was spoilt. Returns whether it stored. */
  release(value?: Stored): Promise<boolean>
}

export interface Listener {
  invalidated(keys: readonly string[]): void
  /** Invalidations may have been missed, and no more will come. */
  lost(): void
}

export interface CacheStore {
  /** The value, or else the lease, or nothing while another holds that. */
  claim(key: string, leaseMs: number): Promise<{ value?: Stored; lease?: Lease }>
  /** Deletes the values, spoils their leases, and sets each floor unless a higher one stands. */
  invalidate(batch: readonly Invalidation[], floorMs: number): Promise<void>
  /** Resolves once it is listening. A store on this machine has no need of it. */
  listen?(listener: Listener): Promise<void>
  close(): Promise<void>
}
