// Where a record has its key, version, id and time: in a field, which may be nested, or in a header.
import { extensibleCopy } from '../base/copy.js'
import { WeirError } from '../base/errors.js'
import { badOption } from '../base/options.js'
import { outlineOf, partAt, type Outline } from './outline.js'
import { formatted, type Schema } from './schema.js'

export type Role = 'key' | 'version' | 'id' | 'time'
export type ByRole = { readonly [R in Role]: string | undefined }

export interface InHeader {
  readonly header: string
}

type Leaf = string | number | bigint | boolean | Date | Uint8Array | readonly unknown[]

/** A field's name, or the dotted path of one that is up to four levels down. */
export type Path<T, Above extends unknown[] = []> = Above['length'] extends 4
  ? never
  : T extends Leaf | null | undefined
    ? never
    : { [K in keyof T & string]: K | `${K}.${Path<T[K], [...Above, K]>}` }[keyof T & string]

type Below<Paths, K> = Paths extends `${K & string}.${infer Rest}` ? Rest : never

/** `T`, in which the fields at `Paths` may be left out. */
export type Omitting<T, Paths> = [Paths] extends [never]
  ? T
  : T extends Leaf | null | undefined
    ? T
    : { [K in keyof T as K extends Paths ? never : K]: Omitting<T[K], Below<Paths, K>> } & Partial<
        Pick<T, Paths & keyof T>
      >

export interface Roles {
  /** The dotted path of the field that the schema has for each role. */
  readonly fields: ByRole
  /** The header of each role that has one. Undefined if none has. */
  readonly headers: ByRole | undefined
  /** The key and id fields that Weir fills in when they are missing, and whether the key's takes a number. */
  readonly filled: Pick<ByRole, 'key' | 'id'> & { readonly integerKey: boolean }
}

const DEFAULTS: ByRole = { key: 'key', version: 'version', id: 'event_id', time: undefined }

export function rolesOf(where: string, schema: Schema, chosen: { readonly [R in Role]?: unknown }): Roles {
  const outline = outlineOf(schema)
  const fields = { ...DEFAULTS }
  let headers: Record<Role, string | undefined> | undefined
  for (const role of Object.keys(DEFAULTS) as Role[]) {
    const given = chosen[role]
    const header = (given as Partial<InHeader> | null | undefined)?.header
    if (given === undefined) {
      if (outline && !outline.fields()?.has(fields[role] ?? '')) fields[role] = undefined
    } else if (typeof given === 'string') {
      if (outline && !partAt(outline, given)) throw noSuchField(`${where} takes its ${role}`, outline, given)
      fields[role] = given
    } else if (typeof header === 'string' && header !== '') {
      fields[role] = undefined
      headers ??= { key: undefined, version: undefined, id: undefined, time: undefined }
      headers[role] = header
    } else throw badOption(`${role} of ${where}`, "a field's name or { header: 'name' }", given)
  }
  // A default may name a field that a bare validator does not have, and any may name one that only some types have.
  const { format, definition } = formatted(schema)
  const outlines = format === 'one-of' ? Object.values(definition.members).map(outlineOf) : [outline]
  const certain = (role: Role): string | undefined =>
    outlines.every((each) => (each ? partAt(each, fields[role] ?? '') : chosen[role]))
      ? fields[role]
      : undefined
  const integerKey = partAt(outline, fields.key ?? '')?.integer ?? false
  return { fields, headers, filled: { key: certain('key'), id: certain('id'), integerKey } }
}

function noSuchField(start: string, outline: Outline, path: string): WeirError {
  const parent = path.slice(0, Math.max(path.lastIndexOf('.'), 0))
  const beside = partAt(outline, parent)?.fields()
  const names = [...(beside ?? outline.fields()!).keys()].join(', ')
  return new WeirError(`${start} from "${path}", but ${beside ? `${parent}'s` : 'its'} fields are: ${names}.`)
}

type Getter = (value: unknown) => unknown
const getters = new Map<string, Getter>()

/** Compiled, as `value[field]` in shared code would take V8's slowest look-up. */
export function getterOf(path: string): Getter {
  let getter = getters.get(path)
  if (getter) return getter
  const steps = path.split('.').map((name) => `?.[${JSON.stringify(name)}]`)
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- the names go in as string literals
  getters.set(path, (getter = new Function('value', `return value${steps.join('')}`) as Getter))
  return getter
}

export function valueAt(value: unknown, path: string): unknown {
  return getterOf(path)(value)
}

/** Sets a field of `copy`. The objects on the way to it are copied, or made. */
export function setAt(copy: Record<string, unknown>, path: string, value: unknown): void {
  const dot = path.indexOf('.')
  if (dot < 0) return void (copy[path] = value)
  const name = path.slice(0, dot)
  const inner = copy[name] ?? {}
  if (typeof inner === 'object') setAt((copy[name] = extensibleCopy(inner)), path.slice(dot + 1), value)
}
