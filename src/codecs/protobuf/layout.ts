import { isMessage, type Field, type Message } from './messages.js'
import { DELIMITED, scalarOf, type Scalar } from './scalars.js'
import { wellKnown, type WellKnown } from './well-known.js'

/** A field, with all that reading and writing it takes. It has either `scalar` or `inner`. */
export interface Slot {
  readonly field: Field
  readonly wire: number
  readonly scalar: Scalar | undefined
  readonly inner: Layout | undefined
  /** Its value when a record does not have it. */
  readonly absent: unknown
}

/** A message as a JavaScript object. A oneof is one property, which holds `{ field: value }` or null. */
export interface Layout {
  readonly name: string
  readonly known: WellKnown | undefined
  readonly slots: Slot[]
  readonly byNumber: Map<number, Slot>
  /** By property: a field's slot, or all those of a oneof. */
  readonly properties: Map<string, Slot[]>
  /** Each property with its value when absent, but for lists and maps, which must be fresh. */
  readonly blank: Record<string, unknown>
}

const layouts = new WeakMap<Message, Layout>()

export function layoutOf(message: Message): Layout {
  const made = layouts.get(message)
  if (made) return made
  const { name, fields } = message
  const layout: Layout = {
    name,
    known: wellKnown(message),
    slots: [],
    byNumber: new Map(),
    properties: new Map(),
    blank: {},
  }
  layouts.set(message, layout)
  for (const field of fields) {
    const { type, rule, oneof } = field
    const [scalar, inner] = isMessage(type) ? [undefined, layoutOf(type)] : [scalarOf(type), undefined]
    const absent =
      scalar && rule === 'plain' && !oneof ? scalar.fromJson(defaultOf(field) ?? scalar.zero) : null
    const slot = { field, wire: scalar?.wire ?? DELIMITED, scalar, inner, absent }
    const property = oneof ?? field.name
    layout.slots.push(slot)
    layout.byNumber.set(field.number, slot)
    layout.properties.set(property, [...(layout.properties.get(property) ?? []), slot])
    layout.blank[property] = absent
  }
  return layout
}

function defaultOf({ name, type, default: given }: Field): unknown {
  if (typeof given !== 'number' || type === 'float' || type === 'double' || Number.isSafeInteger(given))
    return given
  // The parser has rounded it. The ends of the ranges are the ones that schemas use.
  if (Math.abs(given) === 2 ** 63 || given === 2 ** 64) return BigInt(given) - (given > 0 ? 1n : 0n)
  throw new Error(`the default of ${name} is beyond 2^53, and cannot be read exactly`)
}
