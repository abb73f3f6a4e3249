import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import * as fc from 'fast-check'
import ts from 'typescript'
import { onTestFinished } from 'vitest'
import { Codecs } from '../../src/codecs/codec.js'
import { UuidStringType } from '../../src/avro/scalars.js'
import { UnionType } from '../../src/avro/unions.js'
import { whenReady } from '../../src/base/errors.js'
import { avroText } from '../../src/ports/registry.js'
import { ByteWriter } from '../../src/records/byte-writer.js'

/** A record schema. A field is its type, or `{ of: type, ...other attributes }`. */
export function record(fields, name = 'R') {
  const field = ([name, spec]) => {
    const { of: type, ...rest } = spec.of ? spec : { of: spec }
    return { name, type, ...rest }
  }
  return { type: 'record', name, fields: Object.entries(fields).map(field) }
}

export function memoryRegistry() {
  const versions = []
  const idOf = async (subject, schema) =>
    versions.findIndex((one) => one.subject === subject && one.schema.text === schema.text) + 1 || undefined
  return {
    idOf,
    schemaById: async (id) => versions[id - 1]?.schema,
    hasSubject: async (subject) => versions.some((one) => one.subject === subject),
    async register(subject, given) {
      const schema = typeof given === 'string' ? avroText(given) : given
      return (await idOf(subject, schema)) ?? versions.push({ subject, schema })
    },
    close: async () => {},
  }
}

export function codecOf(definition, registry = memoryRegistry(), name = 't') {
  return new Codecs(registry).of({ kind: 'topic', name, keyFormat: 'string', schema: { definition } })
}

/** Two codecs that share only a registry, as two processes would. */
export function pair(writer, reader = writer) {
  const registry = memoryRegistry()
  return [codecOf(writer, registry), codecOf(reader, registry)]
}

export async function encode(codec, value) {
  const out = new ByteWriter(1)
  await whenReady(() => codec.encode(value, out))
  return out.written()
}

/** Decodes from the middle of a larger buffer, which is then wiped. */
export async function decode(codec, bytes) {
  const padded = Buffer.concat([Buffer.alloc(3, 2), bytes, Buffer.alloc(16, 2)])
  const value = await whenReady(() => codec.decode(padded, 3, 3 + bytes.length))
  padded.fill(0xff)
  return value
}

export const framed = (body, id = 1) => Buffer.from([0, 0, 0, id >> 8, id & 0xff, ...body])

export function folder(files) {
  const dir = mkdtempSync(join(tmpdir(), 'weir-schemas-'))
  onTestFinished(() => rmSync(dir, { recursive: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    const isText = typeof content === 'string' || Buffer.isBuffer(content)
    writeFileSync(join(dir, name), isText ? content : JSON.stringify(content))
  }
  return dir
}

export function compileErrors(files) {
  const program = ts.createProgram(files, {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2025,
    lib: ['lib.es2025.d.ts'],
    module: ts.ModuleKind.Preserve,
    types: ['node'],
    typeRoots: [resolve('node_modules/@types')],
    paths: { 'weir-streams': [resolve('src/declarations/schema.ts')] },
  })
  return ts
    .getPreEmitDiagnostics(program)
    .map((one) => ts.flattenDiagnosticMessageText(one.messageText, '\n'))
}

const text = fc.oneof(fc.string({ maxLength: 90, size: 'max' }), fc.string({ unit: 'binary' }))
const buffer = (limits) => fc.uint8Array(limits).map((bytes) => Buffer.from(bytes))
const anyLong = fc.oneof(
  fc.maxSafeInteger(),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n)),
)

function decimal(precision, scale) {
  const most = 10n ** BigInt(precision) - 1n
  return fc.bigInt(-most, most).map((n) => {
    const [size, unit] = [n < 0n ? -n : n, 10n ** BigInt(scale)]
    return `${n < 0n ? '-' : ''}${size / unit}${scale ? `.${String((size % unit) + unit).slice(1)}` : ''}`
  })
}

/** Random values of a parsed type, in Weir's shapes. */
export function valuesOf(type, long = anyLong, depth = 0) {
  const inner = (type) => fc.constant(0).chain(() => valuesOf(type, long, depth + 1))
  const most = depth > 4 ? 0 : 3
  if (type instanceof UuidStringType) return fc.uuid()
  if (type instanceof UnionType)
    return fc.oneof(...type.types.map((branch) => inner(branch).map((value) => type.hold(branch, value))))
  if (type.fields) {
    const model = Object.fromEntries(type.fields.map((field) => [field.name, inner(field.type)]))
    return fc.record(model, { noNullPrototype: true })
  }
  return {
    null: () => fc.constant(null),
    boolean: () => fc.boolean(),
    int: () => fc.integer(),
    long: () => long,
    float: () => fc.float(),
    double: () => fc.double(),
    string: () => text,
    bytes: () => buffer(),
    fixed: () => buffer({ minLength: type.size, maxLength: type.size }),
    enum: () => fc.constantFrom(...type.symbols),
    array: () => fc.array(inner(type.itemsType), { maxLength: most }),
    map: () =>
      fc.dictionary(
        text.filter((key) => key !== '__proto__'),
        inner(type.valuesType),
        { maxKeys: most, noNullPrototype: true },
      ),
    'logical:decimal': () => decimal(type.precision, type.scale),
    'logical:big-decimal': () => fc.nat(12).chain((scale) => decimal(30, scale)),
    'logical:uuid': () => fc.uuid(),
  }[type.typeName]()
}
