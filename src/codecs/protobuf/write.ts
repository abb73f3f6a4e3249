import type { Writer } from 'protobufjs'
import { BadRecord } from '../../base/errors.js'
import { MAX_DEPTH, MAX_ITEMS, tooDeep } from '../../values/limits.js'
import { misfit, pathText } from '../../values/misfit.js'
import { isObject, put, soleKey } from '../../values/plain.js'
import type { Layout, Slot } from './layout.js'
import { DELIMITED } from './scalars.js'

/** Checks one value as it writes it. */
export class MessageWriter {
  private readonly path: string[] = []
  private depth = 0
  private items = 0

  constructor(private readonly writer: Writer) {}

  message(layout: Layout, value: unknown): void {
    const { path } = this
    const { known, properties } = layout
    if (++this.depth > MAX_DEPTH) throw tooDeep()
    const fields = known ? known.toFields(value) : value
    if (!isObject(fields)) throw misfit(path, known?.expected ?? `a ${layout.name} message`, value)
    for (const name of Object.keys(fields)) {
      if (properties.has(name) || fields[name] === undefined) continue
      const names = [...properties.keys()].join(', ')
      throw new BadRecord(
        `${pathText([...path, name])} is not a field of ${layout.name}, which has: ${names}`,
      )
    }
    for (const [name, slots] of properties) {
      const part = Object.hasOwn(fields, name) ? fields[name] : undefined
      if (!known) path.push(name)
      if (slots[0]!.field.oneof) this.oneof(slots, part)
      else this.field(slots[0]!, part)
      if (!known) path.pop()
    }
    this.depth--
  }

  private oneof(slots: readonly Slot[], value: unknown): void {
    if (value === undefined || value === null) return
    const name = soleKey(value)
    const slot = slots.find(({ field }) => field.name === name)
    if (!slot)
      throw misfit(
        this.path,
        `null or one of ${slots.map(({ field }) => `{ ${field.name}: … }`).join(', ')}`,
        value,
      )
    this.part(name!, slot, (value as Record<string, unknown>)[name!])
  }

  private field(slot: Slot, value: unknown): void {
    const { rule } = slot.field
    if (rule === 'required') this.single(slot, value)
    else if (value === undefined) return
    else if (rule === 'repeated') this.list(slot, value)
    else if (rule === 'map') this.map(slot, value)
    // A default that the schema states may change, so it is written out.
    else if (!Object.is(value, slot.absent) || slot.field.default !== undefined) this.single(slot, value)
  }

  private list(slot: Slot, value: unknown): void {
    if (!Array.isArray(value)) throw misfit(this.path, 'an array', value)
    const packed = slot.field.packed && slot.wire !== DELIMITED && value.length > 0
    this.count(value.length)
    if (packed) this.tag(slot, DELIMITED).fork()
    for (let at = 0; at < value.length; at++) this.part(String(at), slot, value[at], packed)
    if (packed) this.writer.ldelim()
  }

  private map(slot: Slot, value: unknown): void {
    if (!isObject(value)) throw misfit(this.path, 'a map (a plain object)', value)
    const [keys, values] = slot.inner!.slots as [Slot, Slot]
    const names = Object.keys(value)
    this.count(names.length)
    this.depth++
    for (const name of names) {
      const isFlag = keys.field.type === 'bool' && (name === 'true' || name === 'false')
      const key = isFlag ? name === 'true' : keys.scalar!.fromJson(name)
      if (!keys.scalar!.takes(key) || String(key) !== name)
        throw misfit(this.path, `a map with keys of ${keys.scalar!.expected}`, value)
      this.tag(slot, DELIMITED).fork()
      this.single(keys, key)
      this.part(name, values, value[name])
      this.writer.ldelim()
    }
    this.depth--
  }

  private part(name: string, slot: Slot, value: unknown, packed = false): void {
    this.path.push(name)
    this.single(slot, value, packed)
    this.path.pop()
  }

  private single(slot: Slot, value: unknown, packed = false): void {
    const { scalar, inner } = slot
    if (!packed) this.tag(slot, slot.wire)
    if (scalar) {
      if (!scalar.takes(value)) throw misfit(this.path, scalar.expected, value)
      return scalar.write(this.writer, value as never)
    }
    this.writer.fork()
    this.message(inner!, value)
    this.writer.ldelim()
  }

  private tag({ field }: Slot, wire: number): Writer {
    return this.writer.uint32(field.number * 8 + wire)
  }

  private count(items: number): void {
    if ((this.items += items) > MAX_ITEMS)
      throw new BadRecord(
        `the value's lists and maps hold over ${MAX_ITEMS} items. Split it into several records`,
      )
  }
}

/** Takes 64-bit integers in quotes, bytes as text and times as numbers. What it cannot mend is left for the writer to refuse. */
export function messageFromJson({ known, properties }: Layout, json: unknown): unknown {
  if (known) return known.fromJson ? known.fromJson(json) : json
  return mapFields(json, (name, part) => {
    const slots = properties.get(name)
    if (!slots) return part
    const [{ field, inner }] = slots as [Slot]
    if (field.oneof)
      return mapFields(part, (branch, value) =>
        slotFromJson(
          slots.find((slot) => slot.field.name === branch),
          value,
        ),
      )
    if (field.rule === 'map') return mapFields(part, (_, value) => slotFromJson(inner!.slots[1], value))
    if (field.rule !== 'repeated' || !Array.isArray(part)) return slotFromJson(slots[0], part)
    return part.map((item) => slotFromJson(slots[0], item))
  })
}

function slotFromJson(slot: Slot | undefined, json: unknown): unknown {
  if (!slot) return json
  return slot.scalar ? slot.scalar.fromJson(json) : messageFromJson(slot.inner!, json)
}

function mapFields(json: unknown, change: (name: string, part: unknown) => unknown): unknown {
  if (!isObject(json)) return json
  const copy = {}
  for (const name of Object.keys(json)) put(copy, name, change(name, json[name]))
  return copy
}
