import { createRequire } from 'node:module'
import type { Ajv, ErrorObject, Options } from 'ajv'
import { documentOf, type JsonNode } from '../../declarations/json-shape.js'
import type { JsonSchemaDefinition } from '../../declarations/schema.js'
import { foundText, pathText } from '../../values/misfit.js'
import { mapScalars, partOf } from './text.js'

const require = createRequire(import.meta.url)

const DRAFTS = { '2020-12': 'ajv/dist/2020.js', '2019-09': 'ajv/dist/2019.js' }

/** Gives what is wrong with a value, if anything is. */
export type Validator = (json: unknown) => string | undefined

/** Throws if the schema is not valid. Nothing is fetched: a `$ref` leads only to `references`. */
export function validatorOf(definition: JsonSchemaDefinition): Validator {
  const draft = String((definition.schema as JsonNode).$schema)
  const entry = Object.entries(DRAFTS).find(([year]) => draft.includes(year))?.[1] ?? 'ajv'
  const Validators = require(entry) as new (options: Options) => Ajv
  const ajv = new Validators({ strict: false, logger: false, ownProperties: true })
  ;(require('ajv-formats') as (ajv: Ajv) => void)(ajv)
  for (const [name, document] of Object.entries({ '': definition.schema, ...definition.references }))
    ajv.addSchema(forAjv(document, name, definition), addressOf(name))
  const validate = ajv.getSchema(addressOf(''))!
  return (json) => {
    // ajv takes no bigint for a number, so a value that fails is tried again with the nearest ones.
    if (validate(json) === true || validate(mapScalars(json, nearest)) === true) return undefined
    return reasonOf(validate.errors!, json)
  }
}

function addressOf(document: string): string {
  return `weir://schemas/${encodeURIComponent(document)}.json`
}

function nearest(scalar: unknown): unknown {
  return typeof scalar === 'bigint' ? Number(scalar) : scalar
}

/** With references that lead where Weir's own do, and no `$schema`: ajv knows each draft by one spelling. */
function forAjv(document: object, name: string, definition: JsonSchemaDefinition): object {
  const copy = JSON.parse(JSON.stringify(mapScalars(document, nearest)), (keyword, value: unknown) => {
    if (keyword !== '$ref' || typeof value !== 'string') return value
    const target = documentOf(value, name, definition)
    if (target !== '' && !(target in definition.references)) return value
    return `${addressOf(target)}#${value.split('#')[1] ?? ''}`
  }) as Record<string, unknown>
  for (const keyword of ['$schema', '$id', 'id', '$async']) delete copy[keyword]
  return copy
}

function reasonOf(errors: readonly ErrorObject[], json: unknown): string {
  // Of a union's branches, the one that got furthest is most likely the one that was meant.
  const error = errors.reduce((best, next) =>
    next.instancePath.length > best.instancePath.length ? next : best,
  )
  const path = error.instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replace(/~1/g, '/').replace(/~0/g, '~'))
  const { missingProperty, allowedValues, allowedValue } = error.params as Record<string, unknown>
  if (typeof missingProperty === 'string')
    return `${pathText([...path, missingProperty])} is required, but is missing`
  const allowed = error.keyword === 'const' ? [allowedValue] : (allowedValues as unknown[] | undefined)
  const rule = allowed ? `must be one of ${allowed.map(foundText).join(', ')}` : error.message
  return `${pathText(path)} ${rule}, but is ${foundText(partOf(json, path))}`
}
