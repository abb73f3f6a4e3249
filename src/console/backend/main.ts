// The process that has the project loaded, and answers the server's calls with the admin API.
import { messageOf, Outage, WeirError } from '../../base/errors.js'
import { log } from '../../base/log.js'
import { actions } from './actions.js'
import type { Answer, Args, Call, Order, Reply } from './messages.js'
import { reads } from './reads.js'
import { Session } from './session.js'

type Handler = (session: Session, args: Args, signal: AbortSignal) => Promise<unknown>

const handlers: Record<Call['kind'], Record<string, Handler>> = { read: reads, act: actions }
const underWay = new Map<number, AbortController>()
const loading = Session.load()
loading.catch(() => {})

async function answerTo({ kind, name, args }: Call, signal: AbortSignal): Promise<Answer> {
  try {
    if (!Object.hasOwn(handlers[kind], name)) throw new WeirError('The console has no such call.')
    return { value: await handlers[kind][name]!(await loading, args, signal) }
  } catch (error) {
    if (error instanceof WeirError)
      return { kind: error instanceof Outage ? 'outage' : 'refused', error: error.message }
    log.error((error instanceof Error && error.stack) || messageOf(error))
    return { kind: 'internal', error: `${messageOf(error)}\nThe console's terminal has the details.` }
  }
}

process.on('message', (order: Order) => {
  const { id } = order
  if ('cancel' in order) return underWay.get(id)?.abort(new WeirError('Cancelled.'))
  const cancellation = new AbortController()
  underWay.set(id, cancellation)
  void answerTo(order, cancellation.signal).then((answer) => {
    underWay.delete(id)
    process.send!({ id, answer } satisfies Reply, () => {})
  })
})

// Ctrl-C reaches this process too, but the server decides when it ends.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {})
process.on('disconnect', () => process.exit())
if (!process.connected) process.exit()
