import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { eventually } from '../../support/connection.js'
import { PASSWORD, token } from './broker.js'
import { countingProject } from './project.js'

export function commandScenarios({ kafka, at, ssl, caFile, client }) {
  it('runs a job on two threads over mutual TLS, set by the environment alone', async () => {
    const env = {
      WEIR_BROKERS: at.mutual[0],
      WEIR_SSL_CA: caFile,
      WEIR_SSL_CERT: client.certFile,
      WEIR_SSL_KEY: client.pair.key.replaceAll('\n', '\\n'),
    }
    const project = await countingProject(kafka, env, ['a', 'b', 'a'])
    await project.ok(['run', '--until-idle', '--threads', '2'])
    expect(await project.rows('table')).toEqual({ a: { count: 2 }, b: { count: 1 } })
  })

  it('names a wrong password, and shows it nowhere', async () => {
    const env = {
      WEIR_BROKERS: at.scram[0],
      WEIR_SSL_CA: ssl.ca,
      WEIR_SASL_MECHANISM: 'SCRAM-SHA-512',
      WEIR_SASL_USERNAME: 'admin',
      WEIR_SASL_PASSWORD: `${PASSWORD}\r`,
    }
    const project = await countingProject(kafka, env, ['a'])
    for (const command of ['run', 'status']) {
      const { code, stdout, stderr } = await project.weir([command, '--json'], {
        env: { WEIR_SASL_PASSWORD: 'hunter2' },
      })
      expect(code).toBe(1)
      expect(stderr).toMatch(/invalid credentials/)
      expect(stdout + stderr).not.toMatch(/hunter2|\n\s+at /)
    }
  })

  it('runs a job on two threads over OAUTHBEARER, through an outage of the provider', async () => {
    const value = token()
    const config = `import { existsSync } from 'node:fs'
      async function oauthBearerProvider() {
        if (existsSync('down') && process.argv[2] !== 'publish') throw new Error('POST client_secret=hunter2')
        return { value: '${value}' }
      }
      export default { kafka: { sasl: { mechanism: 'oauthbearer', oauthBearerProvider } } }`
    const env = { WEIR_BROKERS: at.oauth[0], WEIR_SSL_CA: caFile }
    const project = await countingProject(kafka, env, ['a', 'b'], { 'weir.config.ts': config })
    const runner = project.start(['run', '--json', '--threads', '2'])
    await eventually(async () =>
      expect(await project.rows('table')).toEqual({ a: { count: 1 }, b: { count: 1 } }),
    )
    project.write('down', '')
    await eventually(() =>
      expect(runner.output.stderr).toMatch(/Reading from Kafka.*oauthBearerProvider failed/),
    )
    await project.publish('a', 'b')
    rmSync(join(project.dir, 'down'))
    await eventually(async () =>
      expect(await project.rows('table')).toEqual({ a: { count: 2 }, b: { count: 2 } }),
    )
    const { code, stdout, stderr } = await runner.stop()
    expect(code).toBe(0)
    for (const secret of ['hunter2', value]) expect(stdout + stderr).not.toContain(secret)
  })
}
