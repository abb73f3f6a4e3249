import type { OauthbearerProviderResponse as Token } from 'kafkajs'
import { Outage } from '../../../base/errors.js'
import { providerFailed } from '../../provider-failed.js'

/** Less than a broker may be silent, so that the right one is blamed. */
const WAIT_MS = 4000
/** A call that has not ended by then no longer keeps another from being made. */
const HUNG_AFTER_MS = 10_000
/** Connections open in bursts, and try again several times a second. */
const SHARED_FOR_MS = 1000
const PROVIDER = 'The function kafka.sasl.oauthBearerProvider'

type Provider = () => Promise<Token>

const calls = new WeakMap<Provider, { token: Promise<Token>; until: number }>()

/** Connections that sign in at about the same time share one call of the provider. Its failures are outages. */
export async function tokenFrom(provider: Provider): Promise<Token> {
  let call = calls.get(provider)
  if (!call || performance.now() > call.until) {
    const made = {
      token: ask(provider).finally(() => (made.until = performance.now() + SHARED_FOR_MS)),
      until: performance.now() + HUNG_AFTER_MS,
    }
    calls.set(provider, (call = made))
  }
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    const message = `${PROVIDER} gave no token within ${WAIT_MS / 1000} s. Check the service that it asks.`
    timer = setTimeout(() => reject(new Outage(message)), WAIT_MS).unref()
  })
  return Promise.race([call.token, late]).finally(() => clearTimeout(timer))
}

async function ask(provider: Provider): Promise<Token> {
  const token = await Promise.resolve()
    .then(provider)
    .catch((error: unknown) => {
      throw providerFailed(PROVIDER, error)
    })
  const value = typeof token?.value === 'string' ? token.value.trim() : ''
  if (/^[!-~]+$/.test(value)) return { ...token, value }
  throw new Outage(`${PROVIDER} must give { value }, with the token as ASCII text that has no spaces.`)
}
