import { inspect } from 'node:util'
import { BadRecord } from '../base/errors.js'

export function misfit(path: readonly string[], expected: string, found: unknown): BadRecord {
  return new BadRecord(`${pathText(path)} must be ${expected}, but is ${foundText(found)}`)
}

export function foundText(found: unknown): string {
  const options = { depth: 1, maxArrayLength: 5, maxStringLength: 80, breakLength: Infinity }
  return found === undefined ? 'missing' : inspect(found, options).slice(0, 200)
}

export function pathText(path: readonly string[]): string {
  const steps = path.map((step) =>
    /^[a-z_$]\w*$/i.test(step) ? `.${step}` : `[${/^\d+$/.test(step) ? step : JSON.stringify(step)}]`,
  )
  return steps.join('').replace(/^\./, '') || 'the value'
}
