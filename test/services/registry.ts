import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { SMALL_JVM } from './kafka.js'
import { fetchArtifacts } from './maven.js'
import { freePorts } from './ports.js'
import { HOST, run, startJava, temporaryFolder } from './processes.js'

const VERSION = '2.3.1.Final'
const NAME = `apicurio-registry-app-${VERSION}`

export interface RegistryServer {
  /** The root of Confluent's API. */
  url: string
  stop(): Promise<void>
}

/** Starts Apicurio Registry, in memory, on a free port of the loopback address. */
export async function startRegistry(): Promise<RegistryServer> {
  const home = await fetchArtifacts(
    `apicurio-${VERSION}`,
    [{ id: `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`, without: ['*:*'] }],
    async (cwd) => {
      await run('tar', ['xzf', `${NAME}-all.tar.gz`], { cwd })
      await rm(join(cwd, `${NAME}-all.tar.gz`))
    },
  )
  const folder = await temporaryFolder('registry')
  const [port] = await freePorts(1)
  const settings = [
    `-Dquarkus.http.host=${HOST}`,
    `-Dquarkus.http.port=${port}`,
    `-Djava.io.tmpdir=${folder.path}`,
  ]
  const server = await startJava(
    [...SMALL_JVM, ...settings, '-jar', join(home, `${NAME}-runner.jar`)],
    join(folder.path, 'registry.log'),
    /Listening on/,
  )
  return { url: `http://${HOST}:${port}/apis/ccompat/v6`, stop: () => server.kill().then(folder.remove) }
}
