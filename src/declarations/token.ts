declare const serviceType: unique symbol

/** Names a service that has no class. Bind it in the container as you would any symbol. */
export type Token<T> = symbol & { readonly [serviceType]?: T }

export type ServiceId<T = unknown> = Token<T> | (abstract new (...args: never[]) => T)

export type ServiceOf<Id> = Id extends abstract new (...args: never[]) => infer T
  ? T
  : Id extends { readonly [serviceType]?: infer T }
    ? T
    : never

/** Tokens with the same name are the same token. */
export function token<T>(name: string): Token<T> {
  return Symbol.for(name)
}
