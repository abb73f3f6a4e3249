import { X509Certificate } from 'node:crypto'
import { messageOf, Outage, WeirError } from '../../../base/errors.js'
import { type Address, formatAddress, type KafkaSettings } from '../settings.js'
import { NotKafka } from './socket.js'

/** How far a connection got: each stage ends with a reply from the broker. */
export type Stage = 'connecting' | 'greeting' | 'authenticating' | 'firstRequest' | 'working'

export class Silence extends Error {}

const CHECK_ADDRESS =
  "Check that it is running, and that WEIR_BROKERS and the broker's advertised.listeners are right."
const SET_SSL = 'set WEIR_SSL=true, or set kafka.ssl in weir.config.ts'
const SET_CERTIFICATE = 'WEIR_SSL_CERT and WEIR_SSL_KEY, or kafka.ssl.cert and key in weir.config.ts'
const SASL_SETTINGS = 'kafka.sasl in weir.config.ts, or WEIR_SASL_MECHANISM, _USERNAME and _PASSWORD'

/** Says why a connection ended. `cause` is undefined when the broker hung up. */
export function diagnose(cause: unknown, address: Address, settings: KafkaSettings, stage: Stage): WeirError {
  if (cause instanceof WeirError) return cause
  const broker = `the Kafka broker at ${formatAddress(address)}`
  const { code: rawCode, name = '', syscall } = (cause ?? {}) as Partial<NodeJS.ErrnoException>
  const code = String(rawCode ?? '')

  if (cause instanceof Silence) return new Outage(`No answer came from ${broker}. ${CHECK_ADDRESS}`)
  if (cause instanceof NotKafka && stage === 'greeting') {
    return new WeirError(
      cause.isTls
        ? `Cannot talk to ${broker}: it expects TLS. To use it, ${SET_SSL}.`
        : `Cannot talk to ${broker}: ${cause.message}. Check the port in WEIR_BROKERS.`,
    )
  }
  if (syscall === 'getaddrinfo') {
    return new Outage(`Cannot reach ${broker}: the host name is unknown (${code}). ${CHECK_ADDRESS}`)
  }
  if (code === 'ECONNREFUSED') {
    return new Outage(`Cannot reach ${broker}: the connection was refused. ${CHECK_ADDRESS}`)
  }
  if (stage !== 'working' && settings.ssl) {
    const problem = tlsProblem(code, stage, settings)
    if (problem) return new WeirError(`TLS with ${broker} failed (${code}): ${problem}.`)
  }
  if (cause === undefined || code === 'ECONNRESET' || code === 'EPIPE') {
    return new Outage(`The connection was closed by ${broker}.${hangUpHint(settings, stage)}`)
  }
  if (stage === 'authenticating' && name.startsWith('KafkaJS')) {
    return new WeirError(
      `Cannot sign in to ${broker}: ${messageOf(cause)}. Check the mechanism and credentials (${SASL_SETTINGS}), ` +
        'and that the port in WEIR_BROKERS is one that takes SASL.',
    )
  }
  return new Outage(`The connection to ${broker} failed: ${messageOf(cause) || code}.`)
}

// Node's own text is left out: for a bad option it quotes the value, which may be a key or a passphrase.
function tlsProblem(code: string, stage: Stage, { ssl }: KafkaSettings): string | undefined {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return 'its certificate is for another host. Use that name in WEIR_BROKERS, or set kafka.ssl.servername in weir.config.ts'
  if (code === 'CERT_HAS_EXPIRED')
    return "its certificate has expired. Renew it, or check this machine's clock"
  if (code === 'CERT_NOT_YET_VALID') return "its certificate is not valid yet. Check this machine's clock"
  if (/SELF_SIGNED|^UNABLE_TO_|^CERT_/.test(code))
    return "its certificate is signed by an unknown authority. Give the CA's certificate as WEIR_SSL_CA, or its text as kafka.ssl.ca in weir.config.ts"
  if (/ALERT.*(CERTIFICATE|UNKNOWN_CA)/.test(code))
    return ownExpiry(ssl) ?? `it wants a client certificate that it trusts. Set ${SET_CERTIFICATE}`
  if (code.startsWith('ERR_OSSL'))
    return `the client's certificate or key cannot be used. Check that they match, ${SET_CERTIFICATE}, and kafka.ssl.passphrase`
  if (code.startsWith('ERR_') && stage === 'connecting' && !code.startsWith('ERR_SOCKET'))
    return 'check that the port in WEIR_BROKERS takes TLS, and the options of kafka.ssl in weir.config.ts'
  return undefined
}

/** A broker does not say why it refuses a certificate. */
function ownExpiry(ssl: KafkaSettings['ssl']): string | undefined {
  const cert = typeof ssl === 'object' ? [ssl.cert].flat()[0] : undefined
  const validTo = cert && new Date(new X509Certificate(cert).validTo)
  if (!validTo || validTo.getTime() > Date.now()) return undefined
  return `the client certificate expired at ${validTo.toISOString()}. Renew it: ${SET_CERTIFICATE}`
}

// A broker that is stopping hangs up at the same points, so these stay outages.
function hangUpHint({ ssl, sasl }: KafkaSettings, stage: Stage): string {
  if (stage === 'connecting' && ssl)
    return ' If this port does not take TLS, remove kafka.ssl from weir.config.ts, or set WEIR_SSL=false.'
  if (stage === 'greeting' && !ssl)
    return ` It may be starting or stopping. If this port takes TLS, ${SET_SSL}.`
  if (stage === 'greeting')
    return ` If it wants a client certificate, ${ownExpiry(ssl) ?? `set ${SET_CERTIFICATE}`}.`
  if (stage === 'firstRequest' && !sasl) return ` It probably requires SASL: set ${SASL_SETTINGS}.`
  return ''
}
