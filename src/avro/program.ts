import { MAX_DEPTH, tooDeep } from '../values/limits.js'

/** The first line of a function for an array, map or union. `depth` counts those around it. */
export const DESCEND = `if (++depth > ${MAX_DEPTH}) throw tooDeep()`

/**
 * Generated functions that call each other. Each schema gets its own, so that V8 sees one shape at each
 * place and can inline. Nothing from a schema may enter the text but through `literal`, `key` or `constant`.
 */
export class Program {
  private readonly constants: unknown[] = []
  private readonly functions: string[] = []

  /** A name for a value that the code uses. */
  constant(value: unknown): string {
    return `c${this.constants.push(value) - 1}`
  }

  /** Returns the function's name, which `body` gets too, for recursion. */
  define(parameters: string, body: (name: string) => string[]): string {
    const index = this.functions.push('') - 1
    this.functions[index] = `function f${index}(${parameters}) {\n${body(`f${index}`).join(';\n')}\n}`
    return `f${index}`
  }

  /** An expression that makes a fresh copy of the value. */
  literal(value: unknown): string {
    if (typeof value === 'string') return JSON.stringify(value)
    if (typeof value === 'bigint') return `${value}n`
    if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value)
    if (Buffer.isBuffer(value)) return `Buffer.from(${this.constant(value)})`
    if (Array.isArray(value)) return `[${value.map((item) => this.literal(item)).join()}]`
    return `{${Object.entries(value)
      .map(([name, item]) => `${key(name)}: ${this.literal(item)}`)
      .join()}}`
  }

  compile<T>(expression: string): T {
    const names = this.constants.map((_, index) => `c${index}`).join()
    const text = `'use strict'; const [${names}] = constants;\n${this.functions.join('\n')}\nreturn ${expression}`
    // eslint-disable-next-line @typescript-eslint/no-implied-eval
    const link = new Function('constants', 'tooDeep', text) as (...values: unknown[]) => T
    return link(this.constants, tooDeep)
  }
}

/** A key of an object literal. Only as a computed key does `__proto__` make a property. */
export function key(name: string): string {
  return name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)
}
