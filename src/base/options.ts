import { inspect } from 'node:util'
import { WeirError } from './errors.js'

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** A span of time, such as `'30s'` or `'7d'`. */
export type Duration = `${number}${keyof typeof MILLISECONDS}`

export function badOption(where: string, expected: string, found: unknown): WeirError {
  return new WeirError(`${where} must be ${expected}, but is ${inspect(found, { depth: 0 })}.`)
}

export function parseDuration(where: string, value: unknown): number {
  const match = typeof value === 'string' ? /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(value.trim()) : null
  if (!match) throw badOption(where, `a duration such as '500ms', '30s', '5m', '2h' or '7d'`, value)
  return Math.round(Number(match[1]) * MILLISECONDS[match[2] as keyof typeof MILLISECONDS])
}

export function optionalDuration(where: string, value: unknown): number | undefined {
  return value === undefined ? undefined : parseDuration(where, value)
}

export function wholeNumber(where: string, value: unknown, least = 1): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number
  throw badOption(where, `a whole number, ${least} or more`, value)
}

export function checkFunction(where: string, value: unknown): void {
  if (typeof value !== 'function') throw badOption(where, 'a function', value)
}

/** Jobs run without a type check, so a misspelt option would otherwise be ignored. */
export function checkOptions(where: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null)
    throw badOption(`The options of ${where}`, 'an object', options)
  const unknown = Object.keys(options).find((name) => !known.includes(name))
  if (unknown)
    throw new WeirError(`${where} has no option "${unknown}". Its options are: ${known.join(', ')}.`)
}

export function flag(where: string, value: unknown = false): boolean {
  if (typeof value !== 'boolean') throw badOption(where, 'true or false', value)
  return value
}
