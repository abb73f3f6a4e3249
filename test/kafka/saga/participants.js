// Unreliable services, as jobs of a test's project, where @@ stands for its prefix.
import { hash } from 'node:crypto'
import { avro, job, perKey, topic } from 'weir-streams'
import * as topics from '../schemas/checkout.js'

/** Longer than the timeouts that the test gives the examples. */
const LATE = '5s'

const chance = (percent, ...seed) => hash('md5', seed.join(), 'buffer').readUInt32BE() % 100 < percent
/** The first batch starts under a long timeout, so it must not depend on one. */
const mayWait = (key) => Number(key.slice('order-'.length)) >= 2500
const record = (name, fields) =>
  avro({ type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) })
const Memory = record('Memory', { ids: { type: 'array', items: 'string' }, cents: 'int' })

/** What the services have really done. No saga reads it. */
const ledger = topic('@@ledger', record('Entry', { key: 'string', type: 'string', cents: 'int' }))

/** Acts on each request that has a new id. It may refuse, be late, stay silent, miss an undo or reply twice. */
function service(name, requests, replies, [done, refused, undone], requestOf = ({ value }) => value) {
  const reply = ({ key, state, publish }, type) => {
    const event = { type, ...(name === 'payments' && { cents: state.cents }) }
    publish(replies, event)
    if (chance(15, name, key, type, 'twice')) publish(replies, event)
  }
  const act = (context, type) => {
    context.publish(ledger, { type, cents: context.state.cents })
    reply(context, type)
  }
  const decide = (context) => act(context, chance(10, name, context.key, 'refuse') ? refused : done)

  function onMessage(message, context) {
    const { key, state, setState } = context
    const request = requestOf(message)
    if (!request) return
    const { event_id, type, cents = 0 } = request
    const ids = state?.ids ?? []
    const undoing = type === 'refund' || type === 'cancel'
    if (ids.includes(event_id)) return undoing && reply(context, undone)
    const missed = undoing && mayWait(key) && !ids.includes('missed') && chance(15, name, key, 'miss')
    setState({ ids: [...ids, missed ? 'missed' : event_id], cents })
    if (undoing) return missed || act(context, undone)
    context.publish(ledger, { type: `${name} asked`, cents })
    if (mayWait(key) && chance(3, name, key, 'silent'))
      context.publish(ledger, { type: `${name} silent`, cents })
    else if (chance(6, name, key, 'late')) context.setTimer('late', LATE)
    else decide(context)
  }

  return job({
    name: `@@${name}`,
    from: { requests },
    run: ({ requests }) =>
      requests.pipe(perKey({ state: Memory, onMessage, onTimer: (_, context) => decide(context) })),
  })
}

const ANSWERS = ['accepted', 'rejected', 'cancelled']
const { paymentCommands, paymentReplies, kitchenCommands, kitchenReplies, tickets, answers } = topics

export const payments = service('payments', paymentCommands, paymentReplies, [
  'charged',
  'declined',
  'refunded',
])
export const kitchen = service('kitchen', kitchenCommands, kitchenReplies, ANSWERS)
export const restaurants = service(
  'restaurants',
  tickets,
  answers,
  ANSWERS,
  ({ key, value }) => value.status === 'asked' && { event_id: key },
)
