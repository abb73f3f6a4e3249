import { describe, expect, it } from 'vitest'
import { Fenced } from '../../../src/ports/engine.js'
import { eventually, join, unique, write } from '../../engines/contract.js'
import { kafkaTool } from '../../services/index.js'
import { newProducer, newTopic, open, values } from './support.js'

const kafka = { brokers: process.env.WEIR_BROKERS.split(',') }

async function newGroup() {
  const engine = await open(kafka)
  const at = await newTopic(engine, {}, 2)
  return { engine, at, topic: at.topic, group: unique('group') }
}

describe('a group on Kafka', () => {
  it("shows its members and lag to Kafka's own tool", async () => {
    const { engine, at, topic, group } = await newGroup()
    const member = await join(engine, group, topic).generation()
    const consumed = { member, offsets: [{ ...at, offset: 1 }] }
    await (await newProducer(engine)).commit({ writes: [write(at, ['a', 'b', 'c'])], consumed })
    const options = ['--bootstrap-server', kafka.brokers[0], '--describe', '--group', group]
    expect(String(await kafkaTool('consumer-groups', options))).toMatch(
      new RegExp(`${topic} +0 +1 +4 +3 +${member.memberId}`),
    )
  })

  it('rebalances when a member that is not the leader rejoins with nothing changed', async () => {
    const { engine, topic, group } = await newGroup()
    const leader = join(engine, group, topic)
    await leader.generation()
    const follower = join(engine, group, topic, { userData: () => Buffer.alloc(0) })
    const { generation } = await follower.generation()
    follower.member.rejoin()
    expect((await follower.generation(2)).generation).toBeGreaterThan(generation)
    await eventually(() => expect(leader.revoked).toEqual([false, false]))
  })

  it('assigns afresh when a restarted member reads another topic', async () => {
    const { engine, topic, group } = await newGroup()
    const crashed = await open(kafka)
    await join(crashed, group, topic, { instanceId: 'same', sessionTimeoutMs: 60_000 }).generation()
    await crashed.close()
    const added = await newTopic(engine)
    const shares = []
    join(engine, group, topic, {
      instanceId: 'same',
      topics: [topic, added.topic],
      assign: ([{ memberId, topics }]) =>
        new Map([[memberId, topics.map((topic) => ({ topic, partition: 0 }))]]),
      assigned: (_, partitions) => shares.push(partitions),
    })
    await eventually(() => expect(shares).toEqual([[{ topic, partition: 0 }, added]]))
  })

  it('fences a former member even if it commits no offsets', async () => {
    const { engine, at, topic, group } = await newGroup()
    const only = join(engine, group, topic)
    const consumed = { member: await only.generation(), offsets: [] }
    const producer = await newProducer(engine)
    await producer.commit({ writes: [write(at, ['a'])], consumed })
    await only.member.leave()
    await expect(producer.commit({ writes: [write(at, ['lost'])], consumed })).rejects.toBeInstanceOf(Fenced)
    expect(await values(engine, at)).toEqual(['a'])
  })

  it('ends a member whose session timeout the brokers refuse', async () => {
    const { engine, topic, group } = await newGroup()
    const member = join(engine, group, topic, { sessionTimeoutMs: 10 })
    await eventually(() => expect(String(member.failures)).toContain('group.min.session.timeout.ms'))
  })
})
