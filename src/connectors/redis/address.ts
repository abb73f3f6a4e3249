import { Fatal } from '../../base/errors.js'
import { variable } from '../../base/variables.js'

export interface RedisAddress {
  /** `host:port`, which is safe to show. */
  readonly shown: string
  readonly host: string
  readonly port: number
  readonly db: number
  readonly username?: string
  readonly password?: string
  readonly tls: boolean
}

/** The given URL, or else WEIR_REDIS. */
export function redisUrl(url?: string): string | undefined {
  return url?.trim() || variable('WEIR_REDIS')
}

/** Reads one URL, or several with commas between them: nodes of one cluster, which share the first's password. */
export function parseAddresses(text: string): RedisAddress[] {
  // A password may hold a comma too.
  const login = /^(?:\w+:\/\/)?[^@/]*@/.exec(text)?.[0] ?? ''
  const urls = text
    .slice(login.length)
    .split(/[\s,]+/)
    .filter((url, i) => i === 0 || url !== '')
  const [first, ...others] = urls.map((url, i) => parseAddress(i === 0 ? login + url : url))
  return [first!, ...others.map(({ shown, host, port }) => ({ ...first!, shown, host, port }))]
}

function parseAddress(text: string): RedisAddress {
  try {
    const url = new URL(text.includes('://') ? text : `redis://${text}`)
    const db = Number(url.pathname.slice(1))
    if (/^rediss?:$/.test(url.protocol) && url.hostname && Number.isInteger(db) && !url.search && !url.hash) {
      const port = Number(url.port || 6379)
      return {
        shown: `${url.hostname}:${port}`,
        host: url.hostname.replace(/^\[|\]$/g, ''),
        port,
        db,
        ...(url.username && { username: decodeURIComponent(url.username) }),
        ...(url.password && { password: decodeURIComponent(url.password) }),
        tls: url.protocol === 'rediss:',
      }
    }
  } catch {
    // Its error would quote the password.
  }
  throw new Fatal(
    'The address of Redis (WEIR_REDIS, or the option url) is not a URL such as redis://host:6379 or ' +
      'rediss://user:password@host:6380/0. In a password, write characters such as @ / # ? % as %40 %2F %23 %3F %25.',
  )
}
