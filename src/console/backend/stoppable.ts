import type { Engine } from '../../ports/engine.js'

/** The same engine, but its reads fail once the signal aborts. Otherwise they would wait out any outage. */
export function stoppable(engine: Engine, signal: AbortSignal): Engine {
  const follow: Engine['follow'] = (from, listener) => {
    signal.throwIfAborted()
    const following = engine.follow(from, listener)
    const stop = (): void => {
      signal.removeEventListener('abort', fail)
      following.stop()
    }
    const fail = (): void => {
      stop()
      listener.error(signal.reason as Error)
    }
    signal.addEventListener('abort', fail)
    return { pause: () => following.pause(), resume: () => following.resume(), stop }
  }
  return new Proxy(engine, {
    get(_, name: keyof Engine) {
      const member: unknown = name === 'follow' ? follow : Reflect.get(engine, name)
      return typeof member === 'function' ? (member.bind(engine) as unknown) : member
    },
  })
}
