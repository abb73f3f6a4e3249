// The .proto and .schema.json files of a project. An import, or a `$ref`, names a file by its path in the folder.
import { join, posix } from 'node:path'
import { inFile, parseFile, type SchemaText } from '../avro/schema-files.js'
import { documentOf, type JsonNode } from '../declarations/json-shape.js'
import type { JsonSchemaDefinition } from '../declarations/schema.js'
import { JsonSchemaFormat, refsIn } from './json/json-schema.js'
import { layoutOf } from './protobuf/layout.js'
import { BUILT_IN, importsOf, parseFiles, type Message } from './protobuf/messages.js'

export type OtherSchema = { readonly file: string; readonly name: string } & (
  | { readonly definition: JsonSchemaDefinition }
  | { readonly files: Record<string, string>; readonly message: Message }
)

/** One schema for each JSON Schema file, and for each Protobuf message. */
export function loadOtherFiles(dir: string, texts: readonly SchemaText[]): OtherSchema[] {
  const protos = new Map(
    texts.filter(({ file }) => /\.proto$/i.test(file)).map(({ file, text }) => [file, text]),
  )
  const documents = Object.fromEntries(
    texts
      .filter(({ file }) => /\.schema\.json$/i.test(file))
      .map(({ file, text }) => [file, parseFile(join(dir, file), text) as object]),
  )
  const imports = new Map([...protos].map(([file, text]) => [file, inFile(dir, file, () => importsOf(text))]))
  return [
    ...Object.keys(documents).map((file) => inFile(dir, file, () => jsonSchemaIn(file, documents))),
    ...[...protos.keys()].flatMap((file) => inFile(dir, file, () => messagesIn(file, protos, imports))),
  ]
}

function jsonSchemaIn(file: string, documents: Record<string, object>): OtherSchema {
  const schema = documents[file]!
  const references: Record<string, object> = {}
  // Each is named by its path from the main one, as a registry's references are.
  const visit = (from: string): void => {
    for (const ref of refsIn(documents[from])) {
      const target = documentOf(ref, from, { schema: {}, references: documents })
      const name = posix.relative(posix.dirname(file), target)
      if (target === file || name in references) continue
      if (!(target in documents)) throw new Error(`it refers to ${ref}, which is no .schema.json file here`)
      references[name] = documents[target]!
      visit(target)
    }
  }
  visit(file)
  new JsonSchemaFormat({ schema, references })
  const name = (schema as JsonNode).title ?? posix.basename(file).replace(/\.schema\.json$/i, '')
  return { file, name, definition: { schema, references } }
}

function messagesIn(
  file: string,
  protos: Map<string, string>,
  imports: Map<string, string[]>,
): OtherSchema[] {
  const files = { [file]: protos.get(file)! }
  const visit = (from: string): void => {
    for (const name of imports.get(from)!.filter((name) => !Object.hasOwn(files, name))) {
      // Some projects keep their files under a root of their own, such as schemas/proto/.
      const found = protos.has(name) ? name : [...protos.keys()].find((path) => path.endsWith(`/${name}`))
      if (found === undefined && BUILT_IN.test(name)) continue
      if (found === undefined) throw new Error(`it imports ${name}, which is not in this folder`)
      files[name] = protos.get(found)!
      visit(found)
    }
  }
  visit(file)
  return [...parseFiles(Object.values(files)).messages.values()].map((message) => {
    layoutOf(message)
    return { file, name: message.name, files, message }
  })
}
