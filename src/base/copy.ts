/** A shallow copy to add fields to. Adding one to a plain `{ ...value }` takes V8 about nine times as long. */
export function extensibleCopy(value: object): Record<PropertyKey, unknown> {
  return { __proto__: Object.prototype, ...value }
}
