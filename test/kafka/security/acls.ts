import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from 'kafkajs'
import { expect, it, onTestFinished } from 'vitest'
import { Cluster } from '../../../src/engines/kafka/cluster.js'
import { LostMarkers } from '../../../src/engines/kafka/lost-markers.js'
import { Pool } from '../../../src/engines/kafka/network/pool.js'
import { parseBrokers } from '../../../src/engines/kafka/settings.js'
import { config } from '../../runner/scenarios.js'
import { eventually } from '../../support/connection.js'
import { ROOT } from '../../support/project.js'
import { stockAdmin } from '../engine/support.js'
import { GUESTS, PASSWORD } from './broker.js'
import { countingProject, events } from './project.js'

const constant = (words) => words.replace(/(?<=[a-z]) ?(?=[A-Z]|id$)/g, '_').toUpperCase()

/** The rows of the table under a heading of docs/security.md, as one ACL for each operation. */
function documented(heading) {
  const section = readFileSync(join(ROOT, 'docs/security.md'), 'utf8')
    .split(`### ${heading}\n`)[1]
    .split('\n#')[0]
  return [...section.matchAll(/^\| ([\w ]+) \| `(.+?)`.*?\| ([\w, ]+) \|/gm)].flatMap(
    ([, kind, name, operations]) => operations.split(', ').map((operation) => ({ kind, name, operation })),
  )
}

export function aclScenarios({ kafka, at }) {
  const [ofJob, ofPublisher] = ['A job', 'A publisher'].map(documented)
  const guests = [...GUESTS]

  /** A project whose commands sign in as a new user with exactly these ACLs. */
  async function allowedOnly(acls) {
    const user = guests.pop()
    const env = {
      WEIR_BROKERS: at.bare[0],
      WEIR_SASL_MECHANISM: 'plain',
      WEIR_SASL_USERNAME: user,
      WEIR_SASL_PASSWORD: PASSWORD,
    }
    const project = await countingProject(kafka, env, [], config({ sessionTimeout: '3s', threads: 1 }))
    const resource = (name) =>
      name.replace(/<(\w+)>/, (_, what) => project.name(what === 'topic' ? 'input' : what)).replace('*', '')
    const [principal, permissionType] = [`User:${user}`, AclPermissionTypes.ALLOW]
    const acl = acls.map(({ kind, name, operation }) => ({
      resourceType: AclResourceTypes[constant(kind)],
      resourceName: resource(name),
      resourcePatternType: ResourcePatternTypes[name.endsWith('*') ? 'PREFIXED' : 'LITERAL'],
      operation: AclOperationTypes[constant(operation)],
      host: '*',
      principal,
      permissionType,
    }))
    const admin = await stockAdmin(kafka)
    await admin.createAcls({ acl })
    const any = { resourceType: 1, resourcePatternType: 1, operation: 1, principal, permissionType }
    await eventually(async () =>
      expect((await admin.describeAcls(any)).resources.flatMap(({ acls }) => acls)).toHaveLength(acl.length),
    )
    const publishAs = (username, ...texts) =>
      project.weir(['publish', project.name('input')], {
        input: events(...texts),
        env: { WEIR_SASL_USERNAME: username },
      })
    return { ...project, user, resource, publishAs }
  }

  it('let a job run and be taken over, and its commands work', { timeout: 300_000 }, async () => {
    const project = await allowedOnly(ofJob)
    const job = project.name('job')
    const json = async (...args) => (await project.ok([...args, '--json'])).lines
    await project.publishAs('admin', 'a', 'bad')
    const first = project.start(['run'])
    await eventually(async () => expect(await project.rows('table')).toEqual({ a: { count: 1 } }))
    await first.stop('SIGKILL')
    await project.publishAs('admin', 'a')
    const elsewhere = { env: { WEIR_DATA: 'elsewhere', MENDED: 'yes' } }
    const second = await project.ok(['run', '--until-idle'], elsewhere)
    expect(first.output.stderr + second.stderr).not.toMatch(/denied/)
    expect(await json('get', project.name('table'), 'a')).toMatchObject([{ value: { count: 2 } }])
    expect(await json('read', project.name('input'))).toHaveLength(3)
    const status = await json('status')
    expect(status).toMatchObject([{ job, tasks: 2, deadLetters: { count: 1 } }])
    expect(JSON.stringify(status)).not.toContain('denied')
    expect(JSON.stringify(await json('why', job, 'a'))).toContain('"count":2')
    expect(await json('dlq', 'list', job)).toHaveLength(1)
    await json('dlq', 'redrive', job)
    await project.ok(['run', '--until-idle'], elsewhere)
    const rows = { a: { count: 2 }, bad: { count: 1 } }
    expect(await project.rows('table')).toEqual(rows)
    await json('rewind', job, '--to', 'start', '--yes', '--no-resend')
    expect(await project.rows('table')).toEqual({})
    await project.ok(['run', '--until-idle'], elsewhere)
    expect(await project.rows('table')).toEqual(rows)
  })

  it('let a publisher publish', async () => {
    const project = await allowedOnly(ofPublisher)
    expect(await project.publishAs(project.user, 'a')).toMatchObject({ code: 0 })
  })

  it('name Alter on the cluster, with the partition and the outcome, when a lost marker needs it', async () => {
    const { user: username, name } = await allowedOnly(ofJob)
    const pool = new Pool({ brokers: at.bare, sasl: { mechanism: 'plain', username, password: PASSWORD } })
    onTestFinished(() => pool.close())
    const markers = new LostMarkers(new Cluster(pool, parseBrokers(at.bare)))
    const open = { topic: name('input'), partition: 0, producerId: 1n, epoch: 0, coordinatorEpoch: 0 }
    await expect(markers.write(pool, 'weir.any', open, 'abort')).rejects.toThrow(
      new RegExp(`abort marker.*${open.topic}.*must allow Alter on the cluster`),
    )
  })

  async function expectNamed(all, missing, attempt) {
    const project = await allowedOnly(all.filter((acl) => acl !== missing))
    const { code, stderr } = await attempt(project)
    const line = stderr.split('\n').find((line) => line.includes('permission is denied'))
    expect.soft({ code, line }, `${Object.values(missing).join(' ')}: ${stderr}`).toEqual({
      code: 1,
      line: expect.stringMatching(
        `"${project.resource(missing.name)}.*must allow .*${missing.operation} on the ${missing.kind.toLowerCase()}`,
      ),
    })
  }

  it('are each needed by a job, and named with the resource when missing', { timeout: 600_000 }, async () => {
    expect(ofJob.length).toBeGreaterThan(10)
    async function attempt(project) {
      await project.publishAs('admin', 'a')
      const first = await project.weir(['run', '--until-idle'])
      // A table is read only when its rows are not on the local disk.
      return first.code ? first : project.weir(['run', '--until-idle'], { env: { WEIR_DATA: 'elsewhere' } })
    }
    const left = [...ofJob]
    const work = async () => {
      while (left.length > 0) await expectNamed(ofJob, left.pop(), attempt)
    }
    await Promise.all([work(), work(), work()])
  })

  it.for(ofPublisher)('name $operation on $name when a publisher lacks it', (missing) =>
    expectNamed(ofPublisher, missing, (project) => project.publishAs(project.user, 'a')),
  )
}
