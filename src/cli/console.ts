import { once } from 'node:events'
import { variable } from '../base/variables.js'
import { serveConsole } from '../console/serve.js'
import { interruptible } from './interruption.js'
import { print } from './output.js'
import { Sources } from './watch/sources.js'

export interface ConsoleOptions {
  readonly json?: boolean
  readonly host: string
  readonly port: number
  readonly token?: string
  readonly allowHost?: readonly string[]
}

export async function runConsole(options: ConsoleOptions): Promise<void> {
  const { json, host, port, token = variable('WEIR_CONSOLE_TOKEN'), allowHost = [] } = options
  const serving = await serveConsole({ host, port, token, allowHost }, new Sources())
  const { url } = serving
  await interruptible(
    async (signal) => {
      const stopped = once(signal, 'abort')
      await print([json ? JSON.stringify({ url }) : `The console is at ${url}`])
      await stopped
      await serving.close()
    },
    () => '`weir status` shows whether a rewind is left to finish.',
  )
}
