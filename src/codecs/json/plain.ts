// JSON with no framing, checked by a Standard Schema. A value is what the validator makes of the JSON.
import { isDeepStrictEqual } from 'node:util'
import { BadRecord, messageOf, SchemaMismatch } from '../../base/errors.js'
import type { StandardSchema } from '../../declarations/schema.js'
import type { ByteWriter } from '../../records/byte-writer.js'
import { foundText, pathText } from '../../values/misfit.js'
import { isObject } from '../../values/plain.js'
import type { Format, Reading } from '../format.js'
import { partOf, plainJson, readJson, writeJson } from './text.js'

export class PlainJsonFormat implements Format, Reading {
  constructor(private readonly validator: StandardSchema) {}

  subjects(): [] {
    return []
  }

  /** What is written must read back the same, or a transform would change a row each time that it is stored. */
  write(value: unknown, out: ByteWriter): void {
    const start = out.length
    try {
      const read = this.check(writeJson(value, out), BadRecord)
      if (isDeepStrictEqual(read, value)) return
      const unknown = droppedField(value, read)
      if (unknown) {
        const known = Object.keys(partOf(read, unknown.slice(0, -1)) as object).join(', ')
        throw new BadRecord(`${pathText(unknown)} is not a field of the schema, which keeps: ${known}`)
      }
      out.length = start
      if (isDeepStrictEqual(this.check(writeJson(read, out), BadRecord), read)) return
      throw new BadRecord(
        'the schema changes this value each time that it is read, so it cannot be written. ' +
          'Move its transform into the job',
      )
    } catch (error) {
      out.length = start
      throw error
    }
  }

  fromJson(json: unknown): unknown {
    return plainJson(json)
  }

  reading(): Reading {
    return this
  }

  decode(bytes: Buffer, start: number, end: number): unknown {
    const value = this.check(readJson(bytes, start, end), SchemaMismatch)
    if (value === null || value === undefined) throw new SchemaMismatch(`the value is ${value}`)
    return value
  }

  readsWhole(bytes: Buffer, start: number, end: number): boolean {
    return !droppedField(readJson(bytes, start, end), this.decode(bytes, start, end))
  }

  private check(json: unknown, Refusal: typeof BadRecord): unknown {
    let result
    try {
      result = this.validator['~standard'].validate(json)
    } catch (error) {
      throw new Refusal(`the schema's validator threw: ${messageOf(error)}`)
    }
    if (result instanceof Promise) {
      // zod also gives a promise once a transform has thrown, and nothing tells the two apart in time.
      result.catch(() => {})
      throw new Refusal("the schema's validator threw, or is async. Look things up with enrich()")
    }
    if (!result.issues) return result.value
    const [issue] = result.issues
    const path = Array.from(issue?.path ?? [], (step) => String(typeof step === 'object' ? step.key : step))
    throw new Refusal(`${pathText(path)} is ${foundText(partOf(json, path))}: ${issue?.message}`)
  }
}

/** The path of the first field that `given` has and `kept` lacks. */
function droppedField(given: unknown, kept: unknown): string[] | undefined {
  if (!(Array.isArray(given) ? Array.isArray(kept) : isObject(given) && isObject(kept))) return undefined
  for (const [name, part] of Object.entries(given as object)) {
    if (part === undefined) continue
    if (!Object.hasOwn(kept as object, name)) return [name]
    const below = droppedField(part, (kept as Record<string, unknown>)[name])
    if (below) return [name, ...below]
  }
  return undefined
}
