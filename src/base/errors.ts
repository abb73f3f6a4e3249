/** A problem that the user can fix. Its message names the cause and the fix, and is shown without a stack. */
export class WeirError extends Error {
  override readonly name: string = 'WeirError'
}

/** A service did not answer. Waiting may help, so a running job pauses and tries again. */
export class Outage extends WeirError {
  override readonly name = 'Outage'
  /** From a call of `effect` or `enrich`: none is made until this long has passed. */
  readonly retryAfterMs: number | undefined

  constructor(message: string, options: ErrorOptions & { readonly retryAfterMs?: number | undefined } = {}) {
    super(message, options)
    this.retryAfterMs = options.retryAfterMs
  }
}

/** A record or value that no retry can mend. */
export class BadRecord extends WeirError {
  override readonly name: string = 'BadRecord'
}

/** A record that may be sound, but that this job's schema or registry cannot read. Many mean a bad deploy. */
export class SchemaMismatch extends BadRecord {
  override readonly name = 'SchemaMismatch'
}

/** Stops the job even when it is thrown while a message is handled, since the message is not to blame. */
export class Fatal extends WeirError {
  override readonly name = 'Fatal'
}

export class UnknownFormat extends Fatal {
  constructor(what: string, version: number) {
    super(`${what} is in format ${version}, which a later release of Weir wrote. Upgrade weir-streams.`)
  }
}

/** Thrown by synchronous code that needs something loaded first. Await `ready`, then call it again. */
export class Pending extends Error {
  override readonly name = 'Pending'

  constructor(readonly ready: Promise<unknown>) {
    super('Waiting for a schema to load')
    // A caller may be stopped before it gets to await this.
    ready.catch(() => {})
  }
}

/** Calls `attempt` until it has everything that it needs loaded. */
export async function whenReady<T>(attempt: () => T): Promise<T> {
  for (;;) {
    try {
      return attempt()
    } catch (error) {
      if (!(error instanceof Pending)) throw error
      await error.ready
    }
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
