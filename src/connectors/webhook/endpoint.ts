import { unescape } from 'node:querystring'
import type { Dispatcher } from 'undici'
import { Outage, WeirError } from '../../base/errors.js'
import type { EffectCall } from '../../index.js'

type Abortable = Pick<EffectCall, 'onAbort'>

/** A reply is read only so that its connection can be used again. Past these, the connection is closed. */
const REPLY_LIMIT = { bytes: 64 * 1024, ms: 1000 }
const LONGEST_RETRY_AFTER_MS = 3_600_000
/** What a proxy answers for an endpoint that is not there. */
const GATEWAY_STATUSES = [408, 502, 503, 504]

/** A try that failed. Its message has nothing of the request or the reply but the status, as both can hold secrets. */
export class DeliveryFailure extends Error {
  override readonly name = 'DeliveryFailure'

  constructor(
    message: string,
    readonly mayBeOutage: boolean,
    readonly retryAfterMs?: number,
    /** Of a connection that failed. */
    readonly code?: string,
  ) {
    super(message)
  }
}

/** Shared by a thread's webhooks. It has no time limits of its own, as each call has one. */
let agent: Dispatcher | undefined

export class Endpoint {
  /** The header that credentials in the URL make. */
  readonly basicAuth: string | undefined
  private readonly origin: string
  private readonly path: string

  constructor(given: unknown) {
    const text = typeof given === 'string' || given instanceof URL ? String(given).trim() : ''
    const url = URL.canParse(text) ? new URL(text) : undefined
    if (!url || !/^https?:$/.test(url.protocol)) {
      throw new WeirError(
        `url of webhook() ${given ? 'is not an http or https URL' : 'is empty or not set'}. ` +
          'Give one such as https://example.com/hooks/orders.',
      )
    }
    const credentials = `${unescape(url.username)}:${unescape(url.password)}`
    this.basicAuth = credentials === ':' ? undefined : `Basic ${Buffer.from(credentials).toString('base64')}`
    this.origin = url.origin
    this.path = url.pathname + url.search
  }

  /** Resolves for any 2xx. `headers` has names and values in turn. */
  async post(headers: string[], body: string, call: Abortable): Promise<void> {
    if (!agent) {
      const { Agent } = await import('undici')
      agent ??= new Agent({ headersTimeout: 0, bodyTimeout: 0 })
    }
    const { origin, path } = this
    const { status, retryAfter, code } = await new Promise<Reply>((resolve) =>
      agent!.dispatch({ origin, path, method: 'POST', headers, body }, new Reply(call, resolve)),
    )
    if (status >= 200 && status < 300) return
    if (status === 0) throw new DeliveryFailure(`${origin} did not answer (${code})`, true, undefined, code)
    const redirect = status >= 300 && status < 400 ? ', and redirects are not followed' : ''
    const message = `${origin} answered ${status}${redirect}`
    const retryAfterMs = waitAskedBy(retryAfter)
    if (status === 429 || (status === 503 && retryAfterMs !== undefined))
      throw new Outage(message, { retryAfterMs })
    throw new DeliveryFailure(message, GATEWAY_STATUSES.includes(status), retryAfterMs)
  }
}

/** Takes one reply in. Once its status is known, nothing that happens to its body changes the outcome. */
class Reply implements Dispatcher.DispatchHandler {
  status = 0
  retryAfter = ''
  code = ''
  private bytes = 0
  private timer: NodeJS.Timeout | undefined = undefined

  constructor(
    private readonly call: Abortable,
    private readonly ended: (reply: Reply) => void,
  ) {}

  onRequestStart(request: Dispatcher.DispatchController): void {
    this.call.onAbort(() => hangUp(request))
  }

  onResponseStart(
    request: Dispatcher.DispatchController,
    status: number,
    headers: Record<string, string | string[] | undefined>,
  ): void {
    if (status < 200) return
    this.status = status
    this.retryAfter = String(headers['retry-after'] ?? '')
    if (status !== 204 && headers['content-length'] !== '0')
      this.timer = setTimeout(hangUp, REPLY_LIMIT.ms, request)
  }

  onResponseData(request: Dispatcher.DispatchController, chunk: Buffer): void {
    if ((this.bytes += chunk.length) > REPLY_LIMIT.bytes) hangUp(request)
  }

  onResponseEnd(): void {
    clearTimeout(this.timer)
    this.ended(this)
  }

  onResponseError(_: unknown, error: NodeJS.ErrnoException): void {
    this.code = error.code ?? error.name
    this.onResponseEnd()
  }
}

function hangUp(request: Dispatcher.DispatchController): void {
  request.abort(new Error('given up'))
}

/** Retry-After holds seconds or a date. */
function waitAskedBy(header: string): number | undefined {
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), LONGEST_RETRY_AFTER_MS)
}
