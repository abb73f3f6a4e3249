/** False for an array, a Map, a Promise and the like, whose content is not in their properties. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

/** A long as Weir hands it out: a number whenever one can hold it. */
export function narrowLong(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value
}

/** What JSON holds for a float or double: a number, a long integer, or the name of a value that it lacks. */
export function floatFromJson(json: unknown): unknown {
  const named = json === 'NaN' || json === 'Infinity' || json === '-Infinity'
  return named || typeof json === 'bigint' ? Number(json) : json
}

/** Half a surrogate pair has no UTF-8 form, and would be written as another character. */
export function isWellFormed(text: string): boolean {
  return !/\p{Surrogate}/u.test(text)
}

export function soleKey(value: unknown): string | undefined {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : []
  return keys.length === 1 ? keys[0] : undefined
}

/** An assignment to `__proto__` would set the prototype. */
export function put(object: Record<string, unknown>, name: string, value: unknown): void {
  if (name !== '__proto__') object[name] = value
  else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true })
}
