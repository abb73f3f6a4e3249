import { once } from 'node:events'
import { createServer } from 'node:http'
import { isIP, type AddressInfo } from 'node:net'
import { hostname } from 'node:os'
import { getRequestListener } from '@hono/node-server'
import { messageOf, WeirError } from '../base/errors.js'
import { consoleApp, type Access } from './app.js'
import { Backends, type Sources } from './backends.js'
import { isLoopback } from './guards.js'

const TOKEN = /^[!-~]{16,512}$/
const HOST_NAME = /^[\w.-]+$/

export interface ServeOptions {
  readonly host: string
  readonly port: number
  readonly token: string | undefined
  readonly allowHost: readonly string[]
}

export interface Serving {
  readonly url: string
  /** Lets a rewind or another change that is under way end first. */
  close(): Promise<void>
}

export async function serveConsole(options: ServeOptions, sources: Sources): Promise<Serving> {
  const host = checkedHost('--host', options.host)
  const access = accessOf({ ...options, host })
  const backends = new Backends(sources)
  const listener = getRequestListener(consoleApp(backends, access).fetch)
  const server = createServer((request, response) => void listener(request, response))
  await once(server.listen(options.port, host), 'listening').catch((error: unknown) => {
    throw new WeirError(
      `The console cannot listen there: ${messageOf(error)}. Choose another --port or --host.`,
    )
  })
  const close = async (): Promise<void> => {
    server.close()
    await backends.close()
    server.closeAllConnections()
  }
  // In the wrong folder, say so here and not only in the browser.
  const first = await backends.read('outline', {})
  if ('error' in first) {
    await close()
    throw new WeirError(first.error)
  }
  const shown = host === '0.0.0.0' || host === '::' ? 'localhost' : isIP(host) === 6 ? `[${host}]` : host
  return { url: `http://${shown}:${(server.address() as AddressInfo).port}/`, close }
}

function accessOf({ host, token, allowHost }: ServeOptions): Access {
  const hostNames = allowHost.map((name) => checkedHost('--allow-host', name))
  const how = 'Set WEIR_CONSOLE_TOKEN, or pass --token; `openssl rand -hex 16` makes one.'
  if (token === undefined && ![host, ...hostNames].every(isLoopback)) {
    throw new WeirError(
      `The console shows data and can rewind jobs, so it needs a token on any address or name but loopback. ${how}`,
    )
  }
  if (token !== undefined && !TOKEN.test(token))
    throw new WeirError(`The console's token must be 16 to 512 ASCII characters, without spaces. ${how}`)
  if (!isLoopback(host)) hostNames.push(host, hostname().toLowerCase())
  return { hostNames, token }
}

function checkedHost(option: string, given: string): string {
  const host = given.replace(/^\[(.*)\]$/, '$1').toLowerCase()
  if (isIP(host) !== 0 || HOST_NAME.test(host)) return host
  throw new WeirError(`${option} must be a host name or an address, with no scheme or port.`)
}
