// Uses the registry package's HTTP client alone: its index would also load ajv and protobufjs.
import type { Agent } from 'node:http'
import { createRequire } from 'node:module'
import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { SchemaRegistryAPIClient as Api } from '@kafkajs/confluent-schema-registry/dist/api/index.js'
import { Outage, WeirError } from '../../base/errors.js'
import { parseDuration } from '../../base/options.js'
import type { RegistryConfig } from '../../declarations/config.js'
import type { SchemaType } from '../../ports/registry.js'
import { agentFor, unreachable } from './agent.js'
import { Credentials } from './credentials.js'

export type RegistrySettings = RegistryConfig & { readonly url: string }

/** What a schema registry answers: a result, or one of its own errors. */
export interface Answer {
  readonly status: number
  readonly body: {
    id?: number
    version?: number
    compatibilityLevel?: string
    is_compatible?: boolean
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

/** Each is stretched at random by up to as much again, so that writes which collided do not collide once more. */
const RETRY_PAUSES_MS = [50, 100, 200]

/** The time limit has passed. */
class Late extends Outage {}

export class RegistryClient {
  /** The URL without its credentials. */
  private readonly url: string
  private readonly credentials: Credentials
  private readonly timeoutMs: number
  private readonly agent: Agent
  private api: Api | undefined
  private authorization: string | undefined
  /** The credentials have worked, so a refusal now is no mistake in the settings. */
  private admitted = false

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
    const auth = settings.auth ?? (inUrl.username || inUrl.password ? inUrl : undefined)
    this.credentials = new Credentials({ auth, token: settings.token })
    this.timeoutMs = parseDuration('registry.timeout', settings.timeout ?? '5s')
    this.agent = agentFor(url, settings.ssl)
  }

  /** Rejects unless the answer is about the request itself. Every request that Weir makes is safe to repeat. */
  async ask(send: (api: Api) => unknown): Promise<Answer> {
    const api = (this.api ??= this.createApi())
    const deadline = Date.now() + this.timeoutMs
    let earlier: Outage | undefined
    for (let attempt = 0; ; attempt++) {
      try {
        let response = await this.sendBefore(deadline, () => send(api))
        if (isDenial(response.status()) && this.credentials.forget())
          response = await this.sendBefore(deadline, () => send(api))
        return this.interpret(response)
      } catch (error) {
        // A retry has only what is left of the time, so what made it necessary is the cause.
        if (error instanceof Late) throw earlier ?? error
        const pause = (RETRY_PAUSES_MS[attempt] ?? Infinity) * (1 + Math.random())
        if (!(error instanceof Outage) || Date.now() + pause >= deadline) throw error
        earlier = error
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
    const reason = this.credentials.redact(String(body.message)).slice(0, 1000)
    return new WeirError(`The schema registry refused to ${request} (HTTP ${status}): ${reason}`)
  }

  close(): void {
    this.agent.destroy()
  }

  /** The package's own time limit covers neither a slow body nor one that is cut off. */
  private async sendBefore(deadline: number, send: () => unknown): Promise<RawResponse> {
    let timer: NodeJS.Timeout | undefined
    let signed = false
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        const within = `did not answer within ${this.timeoutMs / 1000} s`
        reject(signed ? this.outage(within, Late) : new Late(`The registry.token function ${within}.`))
        if (!signed) this.credentials.forget()
        // Others in flight are sent again.
        this.agent.destroy()
      }, deadline - Date.now())
    })
    try {
      this.authorization = await Promise.race([this.credentials.header(), late])
      signed = true
      return (await Promise.race([send(), late])) as RawResponse
    } finally {
      clearTimeout(timer)
    }
  }

  private interpret(response: RawResponse): Answer {
    const failure = response.error()
    if (failure) throw this.outage(unreachable(failure))
    const status = response.status()
    if (status >= 500 || status === 408 || status === 429) throw this.outage(`answered HTTP ${status}`)
    if (isDenial(status)) throw this.denial(status)
    this.admitted = true
    const body = bodyOf(response)
    // Apicurio says so to the slower of two that create a subject at once. The other's write may yet fail.
    if (status === 409 && /already exists/.test(body.message ?? ''))
      throw this.outage('was busy with another write to the subject')
    return { status, body }
  }

  private denial(status: number): WeirError {
    const { kind } = this.credentials
    const cause = kind ? 'refused the credentials' : 'needs credentials'
    // A token expires, and what checks a password can be down. Neither is a reason to stop a job.
    const passing = status === 401 && (kind === 'token' || this.admitted)
    return new (passing ? Outage : WeirError)(
      `The schema registry at ${this.url} ${cause} (HTTP ${status}). ` +
        (kind === 'token'
          ? 'The token may have expired, or lack the right. Check WEIR_REGISTRY_TOKEN or registry.token.'
          : 'WEIR_REGISTRY takes them as https://user:password@host, and WEIR_REGISTRY_TOKEN a bearer token.'),
    )
  }

  private outage(symptom: string, Kind = Outage): Outage {
    return new Kind(
      `The schema registry at ${this.url} ${symptom}. Check that it is running, and WEIR_REGISTRY.`,
    )
  }

  private createApi(): Api {
    const { default: create } = createRequire(import.meta.url)(
      '@kafkajs/confluent-schema-registry/dist/api/index.js',
    ) as { default: (options: object) => Api & { _manifest: { middleware: unknown[] } } }
    const api = create({ host: this.url, agent: this.agent, clientId: 'weir' })
    // The package's errors drop the registry's error code, and give a refused connection status 400. This
    // innermost step hands every response through as it came.
    api._manifest.middleware.unshift(() => ({
      request: (request: { enhance(extras: object): unknown }) =>
        request.enhance({ headers: this.authorization ? { authorization: this.authorization } : {} }),
      response: (next: () => Promise<unknown>) => next().catch((response: unknown) => response),
    }))
    return api
  }
}

function bodyOf(response: RawResponse): Answer['body'] {
  try {
    return (JSON.parse(response.rawData() ?? '') as Answer['body'] | null) ?? {}
  } catch {
    return {}
  }
}

function isDenial(status: number): boolean {
  return status === 401 || status === 403
}
