import type { Conflict } from '../conflict.js'
import { isMessage, typeName, type Field, type Message } from './messages.js'
import { wellKnown } from './well-known.js'

/** Types in one set are encoded alike. A number that the reader's type cannot hold fails by itself. */
const ALIKE = [/^(?:u?int(?:32|64)|enum)$/, /^sint/, /^(?:string|bytes)$/]

/** Where a reader would take a writer's field for something that it is not. Fields pair by number. */
export function protobufConflicts(
  writer: Message,
  reader: Message,
  path = reader.name,
  seen = new Set<string>(),
): Conflict[] {
  const pair = `${writer.name} ${reader.name}`
  if (seen.has(pair) || writer.opaque || reader.opaque) return []
  seen.add(pair)
  return reader.fields.flatMap((read): Conflict[] => {
    const written = writer.fields.find(({ number }) => number === read.number)
    const at = `${path}.${read.name}`
    if (!written) return read.rule === 'required' ? [{ kind: 'field', path: at, written: '', read: '' }] : []
    const [from, to] = [written.type, read.type]
    const same = !(isMany(written) && !isMany(read)) && isAlike(from, to)
    if (!same) return [{ kind: 'meaning', path: at, written: describe(written), read: describe(read) }]
    return isMessage(from) && isMessage(to) ? protobufConflicts(from, to, at, seen) : []
  })
}

function isMany({ rule }: Field): boolean {
  return rule === 'repeated' || rule === 'map'
}

function isAlike(from: Field['type'], to: Field['type']): boolean {
  if ([from, to].some((type) => isMessage(type) && type.opaque)) return true
  if (isMessage(from) && isMessage(to)) return from.name === to.name || !(wellKnown(from) && wellKnown(to))
  const [one, other] = [from, to].map((type) => (typeof type === 'string' ? type : type.kind))
  return one === other || ALIKE.some((set) => set.test(one!) && set.test(other!))
}

function describe(field: Field): string {
  return `${isMany(field) ? 'repeated ' : ''}${typeName(field.type)}`
}
