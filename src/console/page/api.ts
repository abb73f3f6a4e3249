import type { Actions, Failure, Reads } from '../contract.js'
import { href } from './links.js'

const TOKEN = 'weir-token'

export class Problem extends Error {
  constructor(
    readonly kind: Failure['kind'] | 'token' | 'gone',
    message: string,
  ) {
    super(message)
  }
}

export function read<Name extends keyof Reads>(
  name: Name,
  args: Parameters<Reads[Name]>[0],
  signal?: AbortSignal,
): Promise<ReturnType<Reads[Name]>> {
  return ask(href(`/api/${name}`, args), { signal })
}

export function act<Name extends keyof Actions>(
  name: Name,
  args: Parameters<Actions[Name]>[0],
): Promise<ReturnType<Actions[Name]>> {
  return ask(`/api/${name}`, { method: 'POST', body: JSON.stringify(args) })
}

/** For this tab alone. A cookie would go to every other port of the host. */
export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN, token)
}

async function ask<T>(url: string, init: RequestInit): Promise<T> {
  const token = sessionStorage.getItem(TOKEN)
  const headers = { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) }
  const response = await fetch(url, { ...init, headers }).catch(() => {
    throw new Problem(
      'gone',
      'The console does not answer. Start `weir console` again, and this page goes on.',
    )
  })
  const answer = (await response.json().catch(() => {
    throw new Problem('gone', `The answer was not the console's (HTTP ${response.status}). Try again.`)
  })) as { value: T } | Failure
  if ('value' in answer) return answer.value
  throw new Problem(response.status === 401 ? 'token' : answer.kind, answer.error)
}
