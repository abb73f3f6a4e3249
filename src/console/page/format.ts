import type { Place, Target } from '../contract.js'

export const UNKNOWN = '–'

const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 1 })
const times = new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium' })
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g

export function number(value: number | null | undefined, exact = true): string {
  return typeof value === 'number' ? (exact ? '' : '~') + numbers.format(value) : UNKNOWN
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** In the largest unit of which it has two. */
export function span(ms: number | null | undefined): string {
  if (typeof ms !== 'number') return UNKNOWN
  const units = { d: 86_400_000, h: 3_600_000, min: 60_000 }
  const [unit, size] = Object.entries(units).find(([, size]) => ms >= 2 * size) ?? ['s', 1000]
  return `${Math.floor(Math.max(ms, 0) / size)} ${unit}`
}

/** Local, as in 2027-01-31 14:30:00. */
export function time(at: number): string {
  return Number.isNaN(new Date(at).getTime()) ? String(at) : times.format(at)
}

export function place({ topic, partition, offset }: Place): string {
  return `${topic} ${partition}:${offset}`
}

export function titleOf({ job, region }: Target): string {
  return region === undefined ? job : `${job} in ${region}`
}

/** Without parsing it, which would round long numbers. */
export function indented(json: string): string {
  let depth = 0
  const line = (): string => `\n${'  '.repeat(depth)}`
  return json.replace(JSON_TOKEN, (token) => {
    if (token === '{' || token === '[') return (depth++, token + line())
    if (token === '}' || token === ']') return (depth--, line() + token)
    return token === ',' ? token + line() : token === ':' ? ': ' : token
  })
}
