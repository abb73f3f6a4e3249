// Between the server and the process that has the project loaded.
import type { Failure } from '../contract.js'

export type Args = Readonly<Record<string, string | undefined>>

export interface Call {
  readonly kind: 'read' | 'act'
  readonly name: string
  readonly args: Args
}

export type Order = { readonly id: number } & (Call | { readonly cancel: true })
export type Answer = { readonly value: unknown } | Failure

export interface Reply {
  readonly id: number
  readonly answer: Answer
}
