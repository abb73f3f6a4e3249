import { Outage, WeirError } from '../../base/errors.js'
import type { RegistryConfig } from '../../declarations/config.js'
import { providerFailed } from '../provider-failed.js'

/** What goes in the Authorization header. A provider's token is kept until the registry refuses it. */
export class Credentials {
  private asking: Promise<string> | undefined
  private token: string | undefined

  constructor(private readonly given: Pick<RegistryConfig, 'auth' | 'token'>) {
    if (typeof given.token === 'string') this.token = checkedToken(given.token)
  }

  get kind(): 'token' | 'password' | undefined {
    return this.given.token ? 'token' : this.given.auth && 'password'
  }

  async header(): Promise<string | undefined> {
    const { auth, token } = this.given
    if (typeof token === 'function') this.token = await (this.asking ??= this.ask(token))
    return token ? `Bearer ${this.token}` : auth && `Basic ${this.basic}`
  }

  /** Makes the next request ask the provider again. Returns whether there is one. */
  forget(): boolean {
    this.asking = undefined
    return typeof this.given.token === 'function'
  }

  /** A gateway may quote the request in its answer. */
  redact(text: string): string {
    const secrets = [this.token, this.basic, this.given.auth?.password]
    return secrets.reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, '…') : rest), text)
  }

  private get basic(): string | undefined {
    const { auth } = this.given
    return auth && Buffer.from(`${auth.username}:${auth.password}`).toString('base64')
  }

  private async ask(provider: () => string | Promise<string>): Promise<string> {
    try {
      return checkedToken(await Promise.resolve().then(provider))
    } catch (error) {
      this.asking = undefined
      if (error instanceof BadToken) throw new Outage(error.message)
      throw providerFailed('The registry.token function', error)
    }
  }
}

class BadToken extends WeirError {}

function checkedToken(given: unknown): string {
  const token = typeof given === 'string' ? given.trim().replace(/^Bearer\s+/i, '') : ''
  if (/^[!-~]+$/.test(token)) return token
  throw new BadToken(
    "The registry's token (WEIR_REGISTRY_TOKEN or registry.token) must be ASCII text with no spaces or line breaks.",
  )
}
