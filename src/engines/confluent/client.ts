// Uses the registry package's HTTP client alone: its index would also load ajv and protobufjs.
import { Agent as HttpAgent } from 'node:http'
import { Agent as HttpsAgent } from 'node:https'
import { createRequire } from 'node:module'
import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { SchemaRegistryAPIClient as Api } from '@kafkajs/confluent-schema-registry/dist/api/index.js'
import { messageOf, Outage, WeirError } from '../../base/errors.js'
import type { SchemaType } from '../../ports/registry.js'

export interface RegistrySettings {
  readonly url: string
  readonly auth?: { readonly username: string; readonly password: string } | undefined
  /** For one request with its retries. Default: 5 seconds. */
  readonly timeoutMs?: number
}

/** What a schema registry answers: a result, or one of its own errors. */
export interface Answer {
  readonly status: number
  readonly body: {
    id?: number
    schema?: string
    schemaType?: SchemaType
    references?: { name: string; subject: string; version: number }[]
    error_code?: number
    message?: string
  }
}

interface RawResponse {
  status(): number
  rawData(): string | null
  error(): (Error & { code?: string }) | null
}

const RETRY_PAUSES_MS = [100, 300]

export class RegistryClient {
  /** The URL without its credentials. */
  private readonly url: string
  private readonly auth: RegistrySettings['auth']
  private readonly timeoutMs: number
  private readonly agent: HttpAgent
  private api: Api | undefined

  constructor(settings: RegistrySettings) {
    const url = URL.canParse(settings.url) ? new URL(settings.url) : undefined
    // An "@" after the host means that part of a password was taken for the host.
    if (!url || !/^https?:$/.test(url.protocol) || (url.pathname + url.search + url.hash).includes('@')) {
      throw new WeirError(
        'WEIR_REGISTRY must be a URL such as http://localhost:8081. ' +
          'In a password, write / as %2F, ? as %3F and # as %23.',
      )
    }
    this.url = url.origin + url.pathname.replace(/\/+$/, '')
    const inUrl = { username: unescape(url.username), password: unescape(url.password) }
    this.auth = settings.auth ?? (inUrl.username || inUrl.password ? inUrl : undefined)
    this.timeoutMs = settings.timeoutMs ?? 5000
    this.agent = url.protocol === 'https:' ? new HttpsAgent() : new HttpAgent()
  }

  /** Rejects unless the answer is about the request itself. Every request that Weir makes is safe to repeat. */
  async ask(send: (api: Api) => unknown): Promise<Answer> {
    const api = (this.api ??= this.createApi())
    const deadline = Date.now() + this.timeoutMs
    for (let attempt = 0; ; attempt++) {
      try {
        return this.interpret(await this.sendBefore(deadline, () => send(api)))
      } catch (error) {
        const pause = RETRY_PAUSES_MS[attempt] ?? Infinity
        if (!(error instanceof Outage) || Date.now() + pause >= deadline) throw error
        await sleep(pause)
      }
    }
  }

  /** The error for an answer that the caller has no use for. */
  unexpected({ status, body }: Answer, request: string): WeirError {
    if (status === 404 || status === 405 || status < 400 || !body.message) {
      return new WeirError(
        `${this.url} does not answer like a schema registry (HTTP ${status}). Check WEIR_REGISTRY: its scheme, ` +
          `port and path. Apicurio's ends in /apis/ccompat/v6.`,
      )
    }
    const reason = String(body.message).slice(0, 1000)
    return new WeirError(`The schema registry refused to ${request} (HTTP ${status}): ${reason}`)
  }

  close(): void {
    this.agent.destroy()
  }

  /** The package's own time limit covers neither a slow body nor one that is cut off. */
  private async sendBefore(deadline: number, send: () => unknown): Promise<RawResponse> {
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        reject(this.outage(`did not answer within ${this.timeoutMs / 1000} s`))
        // Others in flight are sent again.
        this.agent.destroy()
      }, deadline - Date.now())
    })
    try {
      return (await Promise.race([send(), late])) as RawResponse
    } finally {
      clearTimeout(timer)
    }
  }

  private interpret(response: RawResponse): Answer {
    const failure = response.error()
    if (failure?.code === 'EPROTO') throw this.outage('does not speak TLS. Try http://')
    if (failure) throw this.outage(`cannot be reached (${messageOf(failure) || failure.code})`)
    const status = response.status()
    if (status >= 500 || status === 408 || status === 429) throw this.outage(`answered HTTP ${status}`)
    if (status === 401 || status === 403) {
      const cause = this.auth ? 'refused the credentials' : 'needs credentials'
      throw new WeirError(
        `The schema registry at ${this.url} ${cause} (HTTP ${status}). ` +
          'WEIR_REGISTRY takes them as https://user:password@host.',
      )
    }
    try {
      return { status, body: (JSON.parse(response.rawData() ?? '') as Answer['body'] | null) ?? {} }
    } catch {
      return { status, body: {} }
    }
  }

  private outage(symptom: string): Outage {
    return new Outage(
      `The schema registry at ${this.url} ${symptom}. Check that it is running, and WEIR_REGISTRY.`,
    )
  }

  private createApi(): Api {
    const { default: create } = createRequire(import.meta.url)(
      '@kafkajs/confluent-schema-registry/dist/api/index.js',
    ) as { default: (options: object) => Api & { _manifest: { middleware: unknown[] } } }
    const api = create({ host: this.url, auth: this.auth, agent: this.agent, clientId: 'weir' })
    // The package's errors drop the registry's error code, and give a refused connection status 400. This
    // innermost step hands every response through as it came.
    api._manifest.middleware.unshift(() => ({
      response: (next: () => Promise<unknown>) => next().catch((response: unknown) => response),
    }))
    return api
  }
}
