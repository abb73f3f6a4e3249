declare const valueType: unique symbol

/** An Avro schema, with the type of its values. `weir schemas types` writes one for each record. */
export interface Schema<T = unknown> {
  /** The schema's JSON, with every name that it uses defined inside it. */
  readonly definition: object
  readonly [valueType]?: T
}

export function avro<T>(definition: object): Schema<T> {
  return { definition }
}
