import { expect, it } from 'vitest'
import { eventually, join, unique } from '../../engines/contract.js'
import { onNth, startProxy } from './proxy.js'
import { newTopic, open } from './support.js'

const JOIN_GROUP = 11
const kafka = { brokers: process.env.WEIR_BROKERS.split(',') }

it.each(['it', 'a runner that has since been killed'])(
  'keeps a member whose place is taken by a delayed join that %s sent',
  async (sender) => {
    const proxy = await startProxy(kafka.brokers[0])
    const [direct, proxied] = await Promise.all([open(kafka), open(proxy)])
    const [{ topic }, group] = [await newTopic(direct, {}, 2), unique('group')]
    let deliver
    proxy.request = onNth(1, JOIN_GROUP, (link, frame) => {
      deliver = () => link.upstream.write(frame)
      return sender === 'it' ? link.cut() : true
    })
    let member = join(proxied, group, topic, { instanceId: 'same' })
    await eventually(() => expect(deliver).toBeDefined())
    if (sender !== 'it') {
      await proxied.close()
      member = join(direct, group, topic, { instanceId: 'same' })
    }
    const { memberId } = await member.generation()

    deliver()
    await eventually(() => expect(member.generations.length + member.failures.length).toBeGreaterThan(1))
    expect(member.failures).toEqual([])
    expect(member.revoked).toEqual([true])
    expect(member.current.memberId).not.toBe(memberId)
    expect(member.partitions).toEqual([0, 1])
  },
)
