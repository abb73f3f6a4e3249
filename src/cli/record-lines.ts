import { stringifyJson } from '../avro/json-text.js'
import type { ShownRecord } from '../client/shown-record.js'

/** A record that cannot be decoded has no `value`, since a null one would read as a delete. */
export function jsonLine({ key, value, ...rest }: ShownRecord, extra?: object): string {
  const content = value === undefined ? '' : `"value":${stringifyJson(value)},`
  return `{"key":${JSON.stringify(key)},${content}${JSON.stringify(extra ? { ...rest, ...extra } : rest).slice(1)}`
}

export function rowLine(record: ShownRecord): string {
  const { key, keyBase64, value, valueBase64, error } = record
  const name = key ?? (keyBase64 === undefined ? '(no key)' : `base64:${keyBase64}`)
  const content =
    value === null ? '(deleted)' : value === undefined ? `base64:${valueBase64}` : stringifyJson(value)
  return `${name}  ${content}${error === undefined ? '' : `  (cannot be decoded: ${error})`}`
}

export function eventLine(record: ShownRecord): string {
  return `${timeOf(record)}  ${record.partition}:${record.offset}  ${rowLine(record)}`
}

export function deadLetterJson(record: ShownRecord): string {
  return jsonLine(record, causeOf(record))
}

export function deadLetterLine(record: ShownRecord): string {
  const { reason, source } = causeOf(record)
  return `${timeOf(record)}  ${source.topic} ${source.partition}:${source.offset}  ${reason}  ${rowLine(record)}`
}

function causeOf({ headers }: ShownRecord) {
  return {
    reason: headers['weir-reason'],
    source: {
      topic: headers['weir-topic'],
      partition: Number(headers['weir-partition']),
      offset: Number(headers['weir-offset']),
    },
  }
}

function timeOf({ timestamp }: ShownRecord): string {
  // Null for a time beyond what a date can hold.
  return new Date(timestamp).toJSON() ?? String(timestamp)
}
