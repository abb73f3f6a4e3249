// Every use of kafkajs's internals is in this file. Its version is pinned, and a contract test covers them.
import { createRequire } from 'node:module'
import type { Socket } from 'node:net'
import type { AssignerProtocol, AuthenticationProviderArgs, Logger, SaslAuthenticationRequest } from 'kafkajs'
import { Outage, WeirError } from '../../../base/errors.js'
import { providerFailed } from '../../provider-failed.js'
import { type Address, formatAddress, type KafkaSettings } from '../settings.js'
import { dial, type SocketListener } from './socket.js'
import { tokenFrom } from './tokens.js'
import { type Api, type OwnRequest, WireReader, WireWriter } from './wire.js'

interface Protocol {
  request: { apiKey: number }
  response: { decode(payload: Buffer): Promise<unknown>; parse(decoded: unknown): unknown }
}

interface RequestQueue {
  pending: unknown[]
  throttledUntil: number
  push(request: { entry: object; expectResponse: true; sendRequest(): void }): void
  fulfillRequest(reply: { correlationId: number; size: number; payload: Buffer }): void
  maybeThrottle(milliseconds: number): void
  scheduleCheckPendingRequests(): void
  rejectAll(error: Error): void
  destroy(): void
}

interface KafkaJsConnection {
  requestQueue: RequestQueue
  connect(): Promise<unknown>
  setVersions(versions: Versions): void
  setSupportAuthenticationProtocol(supported: boolean): void
  isAuthenticated(): boolean
  authenticate(): Promise<void>
  nextCorrelationId(): number
  send(protocol: Protocol): Promise<unknown>
}

export type Versions = Record<number, { minVersion: number; maxVersion: number } | undefined>

/** A request that kafkajs encodes and decodes. Error codes come back in the reply; they are not thrown. */
export interface StockRequest<Reply> extends Api {
  readonly protocol: Protocol
  readonly reply?: Reply
}

export type Request<Reply> = OwnRequest<Reply> | StockRequest<Reply>

// These parts load in a fraction of the time that the whole package takes.
const require = createRequire(import.meta.url)
const Connection = require('kafkajs/src/network/connection.js') as new (options: object) => KafkaJsConnection
const { requests } = require('kafkajs/src/protocol/requests/index.js') as {
  requests: Record<string, { protocol(choice: { version: number }): (fields: object) => Protocol }>
}
export const { MemberMetadata, MemberAssignment } =
  require('kafkajs/src/consumer/assignerProtocol.js') as typeof AssignerProtocol
const bearerRequest = require('kafkajs/src/protocol/sasl/oauthBearer/request.js') as (
  sasl: object,
  token: object,
) => Promise<SaslAuthenticationRequest>

const ignore = (): void => {}
const silent: Logger = {
  info: ignore,
  error: ignore,
  warn: ignore,
  debug: ignore,
  setLogLevel: ignore,
  namespace: () => silent,
}

export function stock<Reply>(name: string, version: number, fields: object, waitMs = 0): StockRequest<Reply> {
  const { request, response } = requests[name]!.protocol({ version })(fields)
  const protocol = { request, response: { ...response, parse: (decoded: unknown) => decoded } }
  return { name, key: request.apiKey, version, waitMs, protocol }
}

/** A copy, since kafkajs adds a function to it, after which it could not be passed to a thread. */
function saslOptions(sasl: NonNullable<KafkaSettings['sasl']>): object {
  const using = (signIn: (broker: AuthenticationProviderArgs) => Promise<void>): object => ({
    ...sasl,
    authenticationProvider: (broker: AuthenticationProviderArgs) => ({ authenticate: () => signIn(broker) }),
  })
  if ('authenticationProvider' in sasl) {
    return using(async (broker) => {
      try {
        await sasl.authenticationProvider(broker).authenticate()
      } catch (error) {
        if (error instanceof WeirError || (error as Error | undefined)?.name === 'KafkaJSProtocolError')
          throw error
        throw providerFailed('The function kafka.sasl.authenticationProvider', error)
      }
    })
  }
  if (!('oauthBearerProvider' in sasl) || sasl.mechanism.toLowerCase() !== 'oauthbearer') return { ...sasl }
  // A broker refuses a token with a challenge, which kafkajs does not read and takes for success.
  return using(async (broker) => {
    const challenge = await broker.saslAuthenticate({
      request: await bearerRequest(sasl, await tokenFrom(sasl.oauthBearerProvider)),
      response: { decode: (sized) => sized.subarray(4), parse: String },
    })
    if (!challenge) return
    // The next token may do: this one may have expired while its provider was down.
    throw new Outage(
      `The Kafka broker at ${formatAddress(broker)} refused the token from kafka.sasl.oauthBearerProvider ` +
        `(${/"status":\s*"(\w+)"/.exec(challenge)?.[1] ?? 'no reason given'}). Check its expiry, issuer, audience and scope.`,
    )
  })
}

/**
 * One kafkajs connection, never reconnected: its parser would keep half a reply. kafkajs authenticates, queues
 * and matches replies; the bytes go around its encoder and parser, which copy them several times.
 */
export class Channel {
  private readonly connection: KafkaJsConnection
  private readonly queue: RequestQueue
  private readonly clientId: Buffer
  private socket: Socket | undefined
  private usesSasl = false

  constructor(
    address: Address,
    private readonly settings: KafkaSettings,
    listener: Pick<SocketListener, 'heard' | 'ended'>,
  ) {
    const clientId = settings.clientId ?? 'weir'
    const frame = (bytes: Buffer): void =>
      queue.fulfillRequest({
        correlationId: bytes.readInt32BE(),
        size: bytes.length,
        payload: bytes.subarray(4),
      })
    this.clientId = Buffer.from(clientId)
    this.connection = new Connection({
      ...address,
      clientId,
      sasl: settings.sasl && saslOptions(settings.sasl),
      logger: silent,
      // The caller keeps the time: kafkajs would poll for timeouts ten times a second.
      enforceRequestTimeout: false,
      connectionTimeout: 2 ** 31 - 1,
      // At the default of 10 s, a shorter session is renewed for every request, which brokers refuse.
      reauthenticationThreshold: 1000,
      socketFactory: ({ onConnect }: { onConnect: () => void }) => {
        try {
          this.socket = dial(address, settings.ssl, { ...listener, connected: onConnect, frame })
        } catch (error) {
          listener.ended(error)
          throw error
        }
        return this.socket
      },
    })
    const queue = (this.queue = this.connection.requestQueue)
    // Left alone, this re-arms a 1 ms timer for ever.
    const schedule = queue.scheduleCheckPendingRequests.bind(queue)
    queue.scheduleCheckPendingRequests = () => (queue.pending.length > 0 ? schedule() : undefined)
  }

  /** The time until which a quota holds requests back. */
  get throttledUntil(): number {
    return this.queue.throttledUntil
  }

  async connect(): Promise<void> {
    await this.connection.connect()
  }

  async authenticate(versions: Versions): Promise<void> {
    this.connection.setVersions(versions)
    this.connection.setSupportAuthenticationProtocol(true)
    this.usesSasl = Boolean(this.settings.sasl)
    await this.connection.authenticate()
  }

  /** Weir's own requests are written before this returns, unless a quota or SASL is in the way. */
  async send<Reply>(request: Request<Reply>): Promise<Reply> {
    const { connection } = this
    if ('protocol' in request) return (await connection.send(request.protocol)) as Reply
    if (this.usesSasl && !connection.isAuthenticated()) await connection.authenticate()
    const correlationId = connection.nextCorrelationId()
    const chunks = this.encode(request, correlationId)
    const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
      const entry = { correlationId, resolve, reject }
      this.queue.push({ entry, expectResponse: true, sendRequest: () => this.write(chunks) })
    })
    const reader = new WireReader(payload)
    if (request.name !== 'ApiVersions') reader.tags()
    const reply = request.read(reader)
    this.queue.maybeThrottle(reader.throttleMs)
    return reply
  }

  /** kafkajs's own `disconnect` would wait for a long poll to end. */
  destroy(reason: Error): void {
    this.queue.rejectAll(reason)
    this.queue.destroy()
    // An error is the one event on which kafkajs also clears its connection timer.
    this.socket?.destroy(reason)
  }

  private encode(request: OwnRequest<unknown>, correlationId: number): Buffer[] {
    const out = new WireWriter().int32(0).int16(request.key).int16(request.version).int32(correlationId)
    request.write(out.int16(this.clientId.length).attach(this.clientId).noTags())
    const chunks = out.noTags().chunks()
    chunks[0]!.writeInt32BE(chunks.reduce((size, chunk) => size + chunk.length, -4))
    return chunks
  }

  private write(chunks: readonly Buffer[]): void {
    const socket = this.socket!
    socket.cork()
    for (const chunk of chunks) socket.write(chunk)
    socket.uncork()
  }
}
