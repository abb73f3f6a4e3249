import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { cached } from './maven.js'
import { freePorts } from './ports.js'
import { HOST, killWithThisProcess, run } from './processes.js'

const SOURCE = fileURLToPath(new URL('pubsub-fake/', import.meta.url))

export interface PubSubFake {
  /** With these, Google's client contacts the fake and nothing else. */
  env: Record<string, string>
  /** Ends it, and all that it holds. */
  stop(): Promise<void>
  /** Starts it again on the same port. */
  restart(): Promise<void>
}

/** Starts Google's own fake of Pub/Sub. The first call builds it, which needs Go. */
export async function startPubSub(): Promise<PubSubFake> {
  const recipe = ['main.go', 'go.mod'].map((name) => readFileSync(join(SOURCE, name), 'utf8')).join()
  const folder = await cached('pubsub-fake', recipe, (draft) =>
    run('go', ['build', '-buildvcs=false', '-o', join(draft, 'fake'), '.'], { cwd: SOURCE }).catch(
      (cause) => {
        throw new Error("Building Google's fake of Pub/Sub needs Go on the PATH.", { cause })
      },
    ),
  )
  const address = `${HOST}:${(await freePorts(1))[0]}`
  const launch = async () => {
    const child = spawn(join(folder, 'fake'), [address], { stdio: ['ignore', 'pipe', 'inherit'] })
    const exited = once(child, 'exit').then(killWithThisProcess(child.pid!))
    await Promise.race([once(child.stdout, 'data'), exited])
    if (child.exitCode !== null) throw new Error('The fake of Pub/Sub did not start.')
    return () => (child.kill('SIGKILL'), exited)
  }
  let kill = await launch()
  return {
    env: { PUBSUB_EMULATOR_HOST: address, METADATA_SERVER_DETECTION: 'none', GOOGLE_CLOUD_PROJECT: 'weir' },
    stop: () => kill(),
    restart: async () => void (kill = await launch()),
  }
}
