// protobufjs parses the files. Its own readers and writers are not used for messages: they take a field of the
// wrong wire type, text that is not UTF-8 and numbers out of range without a word.
import { createRequire } from 'node:module'
import type * as Protobuf from 'protobufjs'

export interface Message {
  readonly kind: 'message'
  readonly name: string
  readonly doc: string | undefined
  readonly fields: Field[]
  /** Set if a writer's schema names it without defining it. */
  readonly opaque: boolean
}

export interface Enum {
  readonly kind: 'enum'
  readonly name: string
  readonly numbers: ReadonlyMap<string, number>
}

export interface Field {
  readonly name: string
  readonly number: number
  readonly doc?: string | undefined
  /** A scalar's name. A map's type is a message of a key and a value, as it is on the wire. */
  readonly type: string | Message | Enum
  /** A `plain` field that is absent has its default, and an `optional` one is null. */
  readonly rule: 'plain' | 'optional' | 'required' | 'repeated' | 'map'
  readonly packed?: boolean
  readonly oneof?: string | undefined
  readonly default?: unknown
}

export interface ProtoFile {
  /** By their indexes, such as `1,0` for the first message nested in the second. */
  readonly messages: ReadonlyMap<string, Message>
}

const require = createRequire(import.meta.url)
export const protobufjs = (): typeof Protobuf => require('protobufjs') as typeof Protobuf

/** Registries know these imports without a reference. */
export const BUILT_IN = /^(?:google\/(?:protobuf|type)|confluent)\//
const SERIALIZED = /^[\w+/]+=*$/
const WELL_KNOWN_FILES = ['any', 'duration', 'empty', 'field_mask', 'struct', 'timestamp', 'wrappers']

export function importsOf(text: string): string[] {
  const { imports = [], weakImports = [] } = protobufjs().parse(text)
  return [...imports, ...weakImports]
}

/** The messages of the first file. A `lenient` parse is of a writer's schema, which need not define every type. */
export function parseFiles([main, ...imported]: readonly string[], lenient = false): ProtoFile {
  const { Root, Type, common } = protobufjs()
  const root = new Root()
  const own = load(main!, root)
  for (const text of new Set(imported)) load(text, root)
  for (const name of WELL_KNOWN_FILES) {
    const { nested } = common.get(`google/protobuf/${name}.proto`)!
    const types = (nested!.google as Protobuf.INamespace).nested!.protobuf as Protobuf.INamespace
    if (!root.lookup(`.google.protobuf.${Object.keys(types.nested!)[0]}`)) root.addJSON(nested!)
  }
  const opaque = new Set(lenient ? defineMissing(root) : [])
  // Extensions of files that are not here only declare options.
  root.deferred = []
  root.resolveAll()

  const made = new Map<Protobuf.Type, Message>()
  const messages = new Map<string, Message>()
  const list = (types: readonly Protobuf.ReflectionObject[], above: readonly number[]): void => {
    types
      .filter((type): type is Protobuf.Type => type instanceof Type && !isMapEntry(type))
      .forEach((type, index) => {
        messages.set([...above, index].join(), messageOfType(type, made, opaque))
        list(type.nestedArray, [...above, index])
      })
  }
  list(own, [])
  return { messages }
}

/** Adds a file to `root`, and gives what it defines at its top. */
function load(text: string, root: Protobuf.Root): Protobuf.ReflectionObject[] {
  const library = protobufjs()
  const before = new Set(typesIn(root))
  // Confluent's JavaScript serializer registers a descriptor, and some registries hand it back so.
  if (SERIALIZED.test(text)) addDescriptor(text, root)
  else library.parse(text, root, { keepCase: true, alternateCommentMode: true })
  return typesIn(root).filter((type) => !before.has(type) && !(type.parent instanceof library.Type))
}

interface Descriptor {
  readonly package: string
  readonly syntax: string
  readonly messageType: object[]
  readonly enumType: object[]
}

function addDescriptor(text: string, root: Protobuf.Root): void {
  type Described = { fromDescriptor(descriptor: object, syntax: string): Protobuf.ReflectionObject }
  const { FileDescriptorProto } = require('protobufjs/ext/descriptor') as Record<string, Protobuf.Type>
  const { Enum, Type } = protobufjs() as unknown as Record<'Enum' | 'Type', Described>
  const file = FileDescriptorProto!.decode(Buffer.from(text, 'base64')) as unknown as Descriptor
  const space = file.package ? root.define(file.package) : root
  const syntax = file.syntax === 'editions' ? '2023' : file.syntax || 'proto2'
  for (const type of file.messageType) space.add(Type.fromDescriptor(type, syntax))
  for (const type of file.enumType) space.add(Enum.fromDescriptor(type, syntax))
}

function typesIn(space: Protobuf.NamespaceBase): Protobuf.Type[] {
  const { Namespace, Type } = protobufjs()
  return space.nestedArray.flatMap((part) => [
    ...(part instanceof Type ? [part] : []),
    ...(part instanceof Namespace ? typesIn(part) : []),
  ])
}

function defineMissing(root: Protobuf.Root): Protobuf.Type[] {
  const { Enum, Type, types } = protobufjs()
  return typesIn(root).flatMap((type) =>
    type.fieldsArray.flatMap((field) => {
      if (field.type in types.basic || type.lookup(field.type, [Type, Enum])) return []
      const path = field.type.split('.').filter(Boolean)
      const stub = new Type(path.pop()!)
      root.define(path).add(stub)
      return stub
    }),
  )
}

/** protobufjs also marks the message that holds the map. */
function isMapEntry({ options, nestedArray }: Protobuf.Type): boolean {
  return Boolean(options?.map_entry ?? options?.mapEntry) && nestedArray.length === 0
}

function messageOfType(
  type: Protobuf.Type,
  made: Map<Protobuf.Type, Message>,
  opaque: Set<Protobuf.Type>,
): Message {
  const { MapField, Type } = protobufjs()
  const known = made.get(type)
  if (known) return known
  const name = type.fullName.slice(1)
  const message: Message = {
    kind: 'message',
    name,
    doc: type.comment ?? undefined,
    fields: [],
    opaque: opaque.has(type),
  }
  made.set(type, message)
  for (const field of type.fieldsArray.filter(({ declaringField }) => !declaringField)) {
    const { resolvedType: target, partOf } = field
    if (field.delimited)
      throw new Error(`${name}.${field.name} is a group, which Weir cannot read. Use a message`)
    let inner: Field['type'] = field.type
    if (target instanceof Type) inner = messageOfType(target, made, opaque)
    else if (target)
      inner = {
        kind: 'enum',
        name: target.fullName.slice(1),
        numbers: new Map(Object.entries(target.values)),
      }
    const oneof = partOf && !field.options?.proto3_optional ? partOf.name : undefined
    const given = field.options?.default as unknown
    let rule: Field['rule'] =
      target instanceof Type || (field.hasPresence && given === undefined) ? 'optional' : 'plain'
    if (field.required) rule = 'required'
    if (field.repeated) rule = target instanceof Type && isMapEntry(target) ? 'map' : 'repeated'
    if (field instanceof MapField) {
      const fields: Field[] = [
        { name: 'key', number: 1, type: field.keyType, rule: 'plain' },
        { name: 'value', number: 2, type: inner, rule: 'plain' },
      ]
      ;[rule, inner] = [
        'map',
        { kind: 'message', name: `${name}.${field.name}`, doc: undefined, fields, opaque: false },
      ]
    }
    const doc = field.comment ?? undefined
    message.fields.push({
      name: field.name,
      number: field.id,
      doc,
      type: inner,
      rule,
      packed: field.packed,
      oneof,
      default: given,
    })
  }
  return message
}

export function isMessage(type: Field['type']): type is Message {
  return typeof type !== 'string' && type.kind === 'message'
}

export function typeName(type: Field['type']): string {
  return typeof type === 'string' ? type : type.name
}
