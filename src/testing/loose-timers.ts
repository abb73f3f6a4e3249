import { createHook } from 'node:async_hooks'

const started: NodeJS.Timeout[] = []
const hook = createHook({
  init: (_id, type, _trigger, timer) => void (type === 'Timeout' && started.push(timer as NodeJS.Timeout)),
})

/** The timers that `work` starts still fire, but do not keep the process alive: a test may end on a hung call. */
export function withLooseTimers<T>(work: () => T): T {
  hook.enable()
  try {
    return work()
  } finally {
    hook.disable()
    for (const timer of started.splice(0)) timer.unref()
  }
}
