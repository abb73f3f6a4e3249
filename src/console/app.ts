import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { HttpBindings } from '@hono/node-server'
import { Hono, type Context } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { getMimeType } from 'hono/utils/mime'
import { CODE_FOLDER } from '../base/package-files.js'
import type { Backends } from './backends.js'
import type { Answer, Args } from './backend/messages.js'
import { ownHostOnly, refuse, sameSiteOnly, strictHeaders, tokenOnly } from './guards.js'

const MOST_BODY_BYTES = 16 * 1024
const STATUS_CODES = { refused: 400, outage: 503, internal: 500 } as const
const VIEWS = ['/', '/search', '/jobs/:job/:tab?', '/tables/:table', '/topics/:topic']

export interface Access {
  /** Besides loopback and the address that a request arrives at. */
  readonly hostNames: readonly string[]
  readonly token: string | undefined
}

export function consoleApp(
  backends: Backends,
  { hostNames, token }: Access,
): Hono<{ Bindings: HttpBindings }> {
  const app = new Hono<{ Bindings: HttpBindings }>()
  app.use(strictHeaders, ownHostOnly(hostNames), sameSiteOnly, async (c, next) => {
    c.header('Cache-Control', 'no-store')
    await next()
  })
  if (token !== undefined) app.use('/api/*', tokenOnly(token))

  app.get('/api/:name', async (c) =>
    reply(c, await backends.read(c.req.param('name'), c.req.query(), c.req.raw.signal)),
  )
  app.post(
    '/api/:name',
    bodyLimit({
      maxSize: MOST_BODY_BYTES,
      onError: (c) => refuse(c, 413, `A request may have at most ${MOST_BODY_BYTES} bytes.`),
    }),
    async (c) => {
      // No form can send this type, and no other site's script without leave.
      if (!/^application\/json\s*(;|$)/i.test(c.req.header('content-type') ?? ''))
        return refuse(c, 415, 'Send the arguments as application/json.')
      const args: unknown = await c.req.json().catch(() => undefined)
      if (!isArgs(args)) return refuse(c, 400, 'The arguments must be a JSON object of strings.')
      return reply(c, await backends.act(c.req.param('name'), args))
    },
  )

  for (const file of assetFiles()) {
    const [name, text] = [basename(file), readFileSync(file, 'utf8')]
    for (const path of name === 'index.html' ? VIEWS : [`/assets/${name}`])
      app.get(path, (c) => c.body(text, 200, { 'Content-Type': getMimeType(name)! }))
  }
  app.notFound((c) => refuse(c, 404, 'The console has no such page. Its overview is at /.'))
  return app
}

function reply(c: Context, answer: Answer): Response {
  return 'error' in answer ? c.json(answer, STATUS_CODES[answer.kind]) : c.json(answer)
}

function isArgs(value: unknown): value is Args {
  return value?.constructor === Object && Object.values(value).every((item) => typeof item === 'string')
}

function assetFiles(): string[] {
  const require = createRequire(import.meta.url)
  const own = ['page', 'static'].flatMap((name) => {
    const folder = fileURLToPath(new URL(`console/${name}`, CODE_FOLDER))
    return readdirSync(folder).map((file) => join(folder, file))
  })
  return [
    ...own,
    ...['uPlot.iife.min.js', 'uPlot.min.css'].map((name) => require.resolve(`uplot/dist/${name}`)),
  ]
}
