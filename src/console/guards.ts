import { createHash, timingSafeEqual } from 'node:crypto'
import { BlockList, isIP } from 'node:net'
import type { HttpBindings } from '@hono/node-server'
import type { Context, MiddlewareHandler } from 'hono'
import { secureHeaders } from 'hono/secure-headers'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import type { Failure } from './contract.js'

const LOOPBACK = new BlockList()
LOOPBACK.addSubnet('127.0.0.0', 8)
LOOPBACK.addAddress('::1', 'ipv6')

export function isLoopback(host: string): boolean {
  const family = isIP(host)
  return family === 0 ? host === 'localhost' : LOOPBACK.check(host, family === 6 ? 'ipv6' : 'ipv4')
}

export function refuse(c: Context, status: ContentfulStatusCode, error: string): Response {
  return c.json({ kind: 'refused', error } satisfies Failure, status)
}

const [NONE, SELF] = [["'none'"], ["'self'"]]

export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // The browser then refuses to turn any string into markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: 'DENY',
  strictTransportSecurity: false,
})

/** Another site's name that resolves to this machine would make its pages same-origin. Any port will do: a tunnel changes it. */
export function ownHostOnly(names: readonly string[]): MiddlewareHandler<{ Bindings: HttpBindings }> {
  return async (c, next) => {
    const [, ipv6, other] =
      /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i.exec(c.req.header('host') ?? '') ?? []
    const name = (ipv6 ?? other ?? '').toLowerCase()
    const address = c.env.incoming.socket.localAddress?.replace(/^::ffff:/, '')
    if (isLoopback(name) || name === address || names.includes(name)) return next()
    return refuse(c, 403, 'The console does not answer to this host name. Start it with --allow-host <name>.')
  }
}

/** A link from elsewhere may open the page, which holds no data and does nothing unasked. */
export const sameSiteOnly: MiddlewareHandler = async (c, next) => {
  const { origin, host, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = c.req.header()
  const opensPage = c.req.method === 'GET' && destination === 'document' && !c.req.path.startsWith('/api/')
  const ownOrigin = origin === undefined || origin === `http://${host}` || origin === `https://${host}`
  if (opensPage || (ownOrigin && (site === 'none' || site === 'same-origin'))) return next()
  return refuse(c, 403, 'The console refuses requests from other sites.')
}

export function tokenOnly(token: string): MiddlewareHandler {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest()
  const expected = digest(`Bearer ${token}`)
  return async (c, next) => {
    if (timingSafeEqual(digest(c.req.header('authorization') ?? ''), expected)) return next()
    c.header('WWW-Authenticate', 'Bearer')
    return refuse(c, 401, 'Give the token that the console was started with.')
  }
}
