import { join } from 'node:path'
import { inspect } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { RedisLink } from '../../../src/connectors/redis/connect.js'
import { freePorts } from '../../services/ports.js'
import { run, temporaryFolder } from '../../services/processes.js'
import { startRedis, startRedisCluster } from '../../services/redis.js'

const PASSWORD = 'top,s3cret/@'

function linkTo(url: string, timeoutMs?: number) {
  const link = new RedisLink({ url, ...(timeoutMs && { timeoutMs }) })
  onTestFinished(() => link.close())
  return link
}

const failure = (link: RedisLink) => link.use((redis) => redis.set('k', 'v')).catch((error: Error) => error)

test('a server that is down, silent, full or read-only is an outage, and is used again once it is back', async () => {
  const server = await startRedis({ password: PASSWORD })
  onTestFinished(server.stop)
  const link = linkTo(server.url, 1000)
  await link.use((redis) => redis.set('kept', '1'))
  const errors = []
  await server.halt()
  errors.push(await failure(link), await failure(link))
  await server.restart()
  expect(await link.use((redis) => redis.get('kept'))).toBe('1')
  server.signal('SIGSTOP')
  errors.push(await failure(link), await failure(link))
  server.signal('SIGCONT')
  await server.call('config', 'set', 'maxmemory', 1)
  errors.push(await failure(link))
  await server.call('config', 'set', 'maxmemory', 0)
  await server.call('replicaof', '127.0.0.1', server.port)
  errors.push(await failure(link))
  await server.call('replicaof', 'no', 'one')
  expect(errors).toMatchObject(Array(6).fill({ name: 'Outage' }))
  expect(inspect(errors)).not.toContain('s3cret')
  expect(await failure(link)).toBe('OK')

  for (const url of [server.url.replace('top', 'wrong'), `127.0.0.1:${server.port}`, `${server.url}/99`]) {
    const error = await failure(linkTo(url))
    expect(error).toMatchObject({ name: 'Fatal', message: expect.stringContaining('password') })
    expect(inspect(error)).not.toContain('s3cret')
  }
})

test('a cluster is found from one of its nodes, and a node that is down is an outage', async () => {
  const cluster = await startRedisCluster({ password: PASSWORD })
  onTestFinished(cluster.stop)
  const link = linkTo(cluster.url)
  const setAll = () => link.use((redis) => Promise.all([...'abcdef'].map((key) => redis.set(key, key))))
  await setAll()
  for (const node of cluster.nodes) expect(await node.call('dbsize')).toBeGreaterThan(0)
  await cluster.nodes[1]!.halt()
  await expect(setAll()).rejects.toMatchObject({ name: 'Outage' })
  await expect(setAll()).rejects.toMatchObject({ name: 'Outage' })
  await cluster.nodes[1]!.restart()
  await expect.poll(setAll, { timeout: 20_000 }).toHaveLength(6)
})

test('rediss:// speaks TLS, and trusts only a known authority', async () => {
  const folder = await temporaryFolder('tls')
  onTestFinished(folder.remove)
  const [key, cert] = ['key', 'cert'].map((name) => join(folder.path, name))
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis -addext'
  await run('openssl', [...request.split(' '), 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert])
  const [port] = await freePorts(1)
  const files = ['--tls-cert-file', cert, '--tls-key-file', key]
  const server = await startRedis({ args: ['--tls-port', `${port}`, '--tls-auth-clients', 'no', ...files] })
  onTestFinished(server.stop)
  const url = `rediss://127.0.0.1:${port}`
  expect(await failure(linkTo(url))).toMatchObject({ message: expect.stringContaining('certificate') })

  const script = `import { Cache } from 'weir-streams/cache'
    const cache = new Cache({ localMemory: 1 })
    await cache.getOrLoad('k', () => 1, { ttl: '1h' })
    await cache.close()`
  const env = [`NODE_EXTRA_CA_CERTS=${cert}`, `WEIR_REDIS=${url}`]
  await run('env', [...env, process.execPath, '--input-type=module'], { input: script })
  expect(await server.call('exists', 'k')).toBe(1)
})
