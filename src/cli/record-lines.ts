import type { Letter } from '../admin/dead-letters.js'
import { causeOf } from '../admin/letter.js'
import { stringifyJson } from '../avro/json-text.js'
import type { ShownRecord } from '../client/shown-record.js'
import { timeText } from '../operators/facts.js'

/** A record that cannot be decoded has no `value`, since a null one would read as a delete. */
export function jsonLine({ key, value, ...rest }: ShownRecord, extra?: object): string {
  const content = value === undefined ? '' : `"value":${stringifyJson(value)},`
  return `{"key":${JSON.stringify(key)},${content}${JSON.stringify(extra ? { ...rest, ...extra } : rest).slice(1)}`
}

export function rowLine(record: ShownRecord): string {
  return `${nameOf(record)}  ${contentOf(record)}`
}

export function eventLine(record: ShownRecord): string {
  return `${timeText(record.timestamp)}  ${record.partition}:${record.offset}  ${rowLine(record)}`
}

export function deadLetterJson(record: ShownRecord): string {
  const { reason, source } = causeOf(record.headers)
  return jsonLine(record, { reason, source })
}

export function deadLetterLine(record: ShownRecord): string {
  const { reason, source } = causeOf(record.headers)
  return `${timeText(record.timestamp)}  ${source.topic} ${source.partition}:${source.offset}  ${reason}  ${rowLine(record)}`
}

export function letterLine(letter: Letter): string {
  const { step, reason, source } = letter
  const position = `${source.topic} ${source.partition}:${source.offset}`
  return [timeText(letter.timestamp), nameOf(letter), step, reason, position, contentOf(letter)].join('  ')
}

function nameOf({ key, keyBase64 }: ShownRecord): string {
  return key ?? (keyBase64 === undefined ? '(no key)' : `base64:${keyBase64}`)
}

function contentOf({ value, valueBase64, error }: ShownRecord): string {
  const content =
    value === null ? '(deleted)' : value === undefined ? `base64:${valueBase64}` : stringifyJson(value)
  return error === undefined ? content : `${content}  (cannot be decoded: ${error})`
}
