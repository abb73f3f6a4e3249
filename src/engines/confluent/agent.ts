import { Agent as HttpAgent } from 'node:http'
import { Agent as HttpsAgent } from 'node:https'
import { createSecureContext } from 'node:tls'
import { WeirError } from '../../base/errors.js'
import type { RegistryConfig } from '../../declarations/config.js'

export function agentFor(url: URL, ssl: RegistryConfig['ssl']): HttpAgent {
  if (url.protocol === 'http:') {
    if (!ssl) return new HttpAgent()
    throw new WeirError('registry.ssl is set, but the URL (WEIR_REGISTRY) starts with http://. Use https://.')
  }
  for (const name of ['ca', 'cert', 'key'] as const) {
    const texts = [ssl?.[name] ?? []].flat().filter((one) => typeof one === 'string' || Buffer.isBuffer(one))
    if (texts.some((text) => !text.includes('-----BEGIN')))
      throw new WeirError(`registry.ssl.${name} must be a PEM file's contents, as from readFileSync(path).`)
  }
  try {
    if (ssl) createSecureContext(ssl)
  } catch (error) {
    throw new WeirError(
      `registry.ssl cannot be used (${(error as NodeJS.ErrnoException).code}). ` +
        'Check that the key belongs to the certificate, and its passphrase.',
    )
  }
  return new HttpsAgent(ssl)
}

/** Why a request got no answer, as it follows the registry's name. */
export function unreachable({ code = '', message }: Error & { code?: string }): string {
  if (/alert|ALERT/.test(code + message))
    return 'refused the TLS handshake. If it wants a client certificate, set registry.ssl.cert and key'
  if (code === 'EPROTO') return 'does not speak TLS. Try http://'
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return `has a certificate that is not trusted (${code}). For your own CA, set registry.ssl.ca`
  return `cannot be reached (${message || code})`
}
