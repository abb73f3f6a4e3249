import { setTimeout as sleep } from 'node:timers/promises'

const PATIENCE_MS = 1000
const EXPRESSION = `(() => {
  const limit = Error.stackTraceLimit
  Error.stackTraceLimit = 100
  try { return new Error().stack } finally { Error.stackTraceLimit = limit }
})()`

/**
 * The stack of a worker thread that answers nothing else, or '' if it is inside native code. The inspector can
 * interrupt a loop. Its session is within the process, and opens no port.
 */
export async function stackOfThread(threadId: number): Promise<string> {
  if (!process.features.inspector) return ''
  const session = new (await import('node:inspector')).Session()
  session.connect()
  const answer = new Promise<string>((resolve) => {
    session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
      // Its `workerId` counts workers in another order.
      if (!workerInfo.title.startsWith(`[worker ${threadId}]`)) return
      const message = JSON.stringify({
        id: 1,
        method: 'Runtime.evaluate',
        params: { expression: EXPRESSION },
      })
      session.post('NodeWorker.sendMessageToWorker', { sessionId, message })
    })
    session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
      const { result } = JSON.parse(params.message) as { result?: { result: { value?: string } } }
      // Not at once: the session cannot be closed from within its own callback.
      setImmediate(resolve, result?.result.value ?? '')
    })
  })
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false })
  return Promise.race([answer, sleep(PATIENCE_MS, '')]).finally(() => session.disconnect())
}
