import { readFileSync } from 'node:fs'
import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry'
import avro from 'avsc'
import type { Workload } from './workload.js'

export interface Registered {
  id: number
  type: avro.Type
}

/** The workload's schemas by topic. */
export function registerSchemas(registry: string, { inputs, table }: Workload) {
  const read = (name: string) =>
    JSON.parse(readFileSync(new URL(`../schemas/${name}.avsc`, import.meta.url), 'utf8')) as object
  const names = Object.entries({ ...inputs, [table.topic]: table.schema })
  return registerDefinitions(registry, Object.fromEntries(names.map(([topic, name]) => [topic, read(name)])))
}

/** A subject that is in use for another schema is left alone. */
export async function registerDefinitions(registry: string, byTopic: Record<string, object>) {
  const client = new SchemaRegistry({ host: registry })
  const schemas = new Map<string, Registered>()
  for (const [topic, definition] of Object.entries(byTopic)) {
    const type = avro.Type.forSchema(definition as avro.Schema)
    const subject = `${topic}-value`
    let id = await client.getLatestSchemaId(subject).catch((error: { status?: number }) => {
      if (error.status === 404) return undefined
      throw new Error('The schema registry did not answer. Check WEIR_REGISTRY.')
    })
    id ??= (await client.register({ type: SchemaType.AVRO, schema: JSON.stringify(definition) }, { subject }))
      .id
    if (!type.equals((await client.getSchema(id)) as avro.Type)) {
      throw new Error(
        `The registry's subject ${subject} holds another schema than the benchmark's. ` +
          'Unset WEIR_BROKERS and WEIR_REGISTRY, and the benchmark starts services of its own.',
      )
    }
    schemas.set(topic, { id, type })
  }
  return schemas
}
