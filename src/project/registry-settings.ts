// No message here shows a value, as nearly each of them may hold a secret.
import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, optionalDuration } from '../base/options.js'
import type { RegistryConfig } from '../declarations/config.js'
import { expect } from './config-errors.js'

/** Timers overflow at 24.8 days. */
const LONGEST_TIMEOUT_MS = 3_600_000

export function checkRegistry(registry: RegistryConfig): void {
  expect(typeof registry === 'object' && registry !== null, 'registry', "an object such as { url: '…' }")
  checkOptions('registry', registry, ['url', 'auth', 'token', 'ssl', 'timeout'])
  const { url = '', auth, token, ssl, timeout } = registry
  expect(typeof url === 'string', 'registry.url', 'text')
  expect(
    !auth || (typeof auth.username === 'string' && typeof auth.password === 'string'),
    'registry.auth',
    '{ username, password }, both text. If they come from the environment, check that it has them',
  )
  expect(!token || ['string', 'function'].includes(typeof token), 'registry.token', 'text, or a function')
  if (auth && token) throw new WeirError('registry has both auth and token. Give it one of them.')
  expect(!ssl || typeof ssl === 'object', 'registry.ssl', 'an object such as { ca, cert, key }')
  const ms = optionalDuration('registry.timeout', timeout)
  if (ms === 0 || ms! > LONGEST_TIMEOUT_MS) throw badOption('registry.timeout', "from '1ms' to '1h'", timeout)
}

/** Later layers override earlier ones, and their credentials replace those of the other kind. */
export function mergeRegistry(
  ...layers: (RegistryConfig | undefined)[]
): (RegistryConfig & { readonly url: string }) | undefined {
  let merged: RegistryConfig = {}
  for (const layer of layers) {
    const given = Object.entries(layer ?? {}).filter(([, value]) => value !== undefined)
    const replaced = (layer?.auth || layer?.token) && { auth: undefined, token: undefined }
    merged = { ...merged, ...replaced, ...Object.fromEntries(given) }
  }
  const { url } = merged
  return url === undefined ? undefined : { ...merged, url }
}
