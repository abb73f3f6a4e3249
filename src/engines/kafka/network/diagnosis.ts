import { messageOf, Outage, WeirError } from '../../../base/errors.js'
import { type Address, formatAddress, type KafkaSettings } from '../settings.js'
import { NotKafka } from './socket.js'

/** How far a connection got: each stage ends with a reply from the broker. */
export type Stage = 'connecting' | 'greeting' | 'authenticating' | 'firstRequest' | 'working'

export class Silence extends Error {}

const CHECK_ADDRESS =
  "Check that it is running, and that WEIR_BROKERS and the broker's advertised.listeners are right."
const SET_SSL = 'set kafka.ssl in weir.config.ts'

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
    const problem = tlsProblem(code, stage)
    if (problem) return new WeirError(`TLS with ${broker} failed (${code}): ${problem} in weir.config.ts.`)
  }
  if (cause === undefined || code === 'ECONNRESET' || code === 'EPIPE') {
    return new Outage(`The connection was closed by ${broker}.${hangUpHint(settings, stage)}`)
  }
  if (stage === 'authenticating' && name.startsWith('KafkaJS')) {
    return new WeirError(
      `Cannot sign in to ${broker}: ${messageOf(cause)}. Check the mechanism and credentials of kafka.sasl ` +
        'in weir.config.ts, and that the port in WEIR_BROKERS is one that takes SASL.',
    )
  }
  return new Outage(`The connection to ${broker} failed: ${messageOf(cause) || code}.`)
}

// Node's own text is left out: for a bad option it quotes the value, which may be a key or a passphrase.
function tlsProblem(code: string, stage: Stage): string | undefined {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return 'its certificate is for another host. Use that name in WEIR_BROKERS, or set kafka.ssl.servername'
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/.test(code))
    return "its certificate is not valid today. Renew it, or check this machine's clock and kafka.ssl"
  if (/SELF_SIGNED|^UNABLE_TO_|^CERT_/.test(code))
    return "its certificate is signed by an unknown authority. Give the CA's certificate as kafka.ssl.ca"
  if (/ALERT.*(CERTIFICATE|UNKNOWN_CA)/.test(code))
    return 'it wants a client certificate that it trusts. Set kafka.ssl.cert and kafka.ssl.key'
  if (code.startsWith('ERR_') && stage === 'connecting' && !code.startsWith('ERR_SOCKET'))
    return 'check that the port in WEIR_BROKERS takes TLS, and the options of kafka.ssl'
  return undefined
}

// A broker that is stopping hangs up at the same points, so these stay outages.
function hangUpHint({ ssl, sasl }: KafkaSettings, stage: Stage): string {
  if (stage === 'connecting' && ssl)
    return ' If this port does not take TLS, remove kafka.ssl from weir.config.ts.'
  if (stage === 'greeting' && !ssl)
    return ` It may be starting or stopping. If this port takes TLS, ${SET_SSL}.`
  if (stage === 'greeting')
    return ' If it wants a client certificate, set kafka.ssl.cert and key in weir.config.ts.'
  if (stage === 'firstRequest' && !sasl)
    return ' It probably requires SASL: set kafka.sasl in weir.config.ts.'
  return ''
}
