import type { RegistrySchema } from '../ports/registry.js'
import { Names } from './stand-alone.js'

/** A registry's Avro schema as JSON that stands alone. */
export function definitionOf({ text, references }: RegistrySchema): unknown {
  const root = { origin: 'the schema', json: JSON.parse(text) as unknown }
  if (references.length === 0) return root.json
  const names = new Names()
  names.add(root)
  for (const { subject, version, text } of references)
    names.add({ origin: `version ${version} of ${subject}`, json: JSON.parse(text) })
  return names.standAlone(root)
}
