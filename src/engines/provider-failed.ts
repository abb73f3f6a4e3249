import { Outage } from '../base/errors.js'

/** The error's message is left out, as it may quote the secret that the provider signs in with. */
export function providerFailed(provider: string, error: unknown): Outage {
  const { code, name } = (error ?? {}) as NodeJS.ErrnoException
  const kind = /^\w{1,40}$/.exec(String(code ?? name ?? ''))?.[0] ?? 'Error'
  return new Outage(`${provider} failed (${kind}). Log the error in it to see why.`)
}
