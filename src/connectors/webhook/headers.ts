import { validateHeaderName, validateHeaderValue } from 'node:http'
import { Outage, WeirError } from '../../base/errors.js'

export type TokenProvider = (call: { readonly signal: AbortSignal }) => string | PromiseLike<string>

const RESERVED =
  /^(webhook-.*|weir-.*|host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/

/** The headers that every request has, as names and values in turn. Its errors never show a value. */
export function fixedHeaders(given: Readonly<Record<string, string>> = {}): string[] {
  const headers = new Map([
    ['content-type', 'application/json'],
    ['user-agent', 'weir-streams'],
  ])
  for (const [name, value] of Object.entries(given)) {
    const where = `The header ${JSON.stringify(name)} of webhook()`
    if (RESERVED.test(name.toLowerCase())) throw new WeirError(`${where} is one that Weir sets. Remove it.`)
    try {
      validateHeaderName(name)
      validateHeaderValue(name, value)
    } catch {
      throw new WeirError(`${where} is not set, or has a character that HTTP does not allow.`)
    }
    headers.set(name.toLowerCase(), String(value))
  }
  return [...headers].flat()
}

/** Without a token no message can go, so no failure here is held against one. */
export async function bearer(provider: TokenProvider, signal: AbortSignal): Promise<string> {
  let token: unknown
  try {
    token = await provider({ signal })
  } catch (error) {
    // Its message may quote the credentials that were refused.
    const { code, name } = (error ?? {}) as NodeJS.ErrnoException
    throw new Outage(`the token provider failed (${code ?? name ?? 'no Error'})`)
  }
  const text = typeof token === 'string' ? token.trim().replace(/^Bearer /i, '') : ''
  if (!/^[!-~]+$/.test(text)) throw new Outage('the token provider gave something other than a token')
  return `Bearer ${text}`
}

/** Any text as a header's value, which `decodeURIComponent` turns back. */
export function headerText(text: string, unsafe = /[^!-$&-~]+/g): string {
  return text.replace(unsafe, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'))
}

/** Escapes dots too, as they separate the parts of what is signed. */
export function idText(id: string): string {
  return headerText(id, /[^!-$&-\-/-~]+/g)
}
