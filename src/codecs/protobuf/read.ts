import { BadRecord, SchemaMismatch } from '../../base/errors.js'
import { ByteReader, NO_BYTES } from '../../records/byte-reader.js'
import { MAX_DEPTH, MAX_ITEMS, tooDeep } from '../../values/limits.js'
import { put } from '../../values/plain.js'
import type { Layout, Slot } from './layout.js'
import {
  DELIMITED,
  END_GROUP,
  FIXED32,
  FIXED64,
  readVarint,
  skipDelimited,
  START_GROUP,
  VARINT,
} from './scalars.js'

type Fields = Record<string, unknown>

export class MessageReader extends ByteReader {
  /** Whether the last value had a field that the layout lacks. */
  skipped = false
  private depth = 0
  private items = 0

  /** Reads from the position to the end. */
  value(layout: Layout): unknown {
    this.skipped = false
    this.depth = this.items = 0
    return this.message(layout, undefined)
  }

  /** A message that comes in several pieces is merged into its `earlier` ones. */
  private message(layout: Layout, earlier: unknown): unknown {
    if (++this.depth > MAX_DEPTH) throw tooDeep()
    const fields = ((!layout.known && earlier) || blankOf(layout)) as Fields
    while (this.position < this.end) {
      const tag = this.tag()
      const slot = layout.byNumber.get(tag >>> 3)
      if (slot) this.field(slot, tag & 7, fields)
      else this.pass(tag)
    }
    for (const { field } of layout.slots) {
      if (field.rule === 'required' && fields[field.name] === null)
        throw new SchemaMismatch(`${layout.name}.${field.name} is required, but the record does not have it`)
    }
    this.depth--
    return layout.known ? layout.known.fromFields(fields) : fields
  }

  private field(slot: Slot, wire: number, fields: Fields): void {
    const { name, rule, oneof } = slot.field
    if (wire !== slot.wire) {
      if (rule !== 'repeated' || wire !== DELIMITED)
        throw new BadRecord(`${name} has wire type ${wire}, which its schema does not give it`)
      const end = this.enter()
      while (this.position < this.end) (fields[name] as unknown[]).push(this.item(slot))
      this.end = end
    } else if (rule === 'repeated') (fields[name] as unknown[]).push(this.item(slot))
    else if (rule === 'map') {
      const { key, value } = this.item(slot) as Fields
      put(fields[name] as Fields, String(key), value ?? emptyOf(slot.inner!.slots[1]!.inner!))
    } else if (oneof) fields[oneof] = { [name]: this.single(slot, ownPart(fields[oneof], name)) }
    else fields[name] = this.single(slot, fields[name])
  }

  private item(slot: Slot): unknown {
    if (++this.items > MAX_ITEMS)
      throw new BadRecord(
        `the value's lists and maps hold over ${MAX_ITEMS} items. Split it into several records`,
      )
    return this.single(slot, undefined)
  }

  private single({ scalar, inner }: Slot, earlier: unknown): unknown {
    if (scalar) return scalar.read(this)
    const end = this.enter()
    const value = this.message(inner!, earlier)
    this.end = end
    return value
  }

  /** Narrows the reader to the length that comes next, and returns the end that it had. */
  private enter(): number {
    const { end } = this
    const start = skipDelimited(this)
    this.end = this.position
    this.position = start
    return end
  }

  private tag(): number {
    const tag = Number(readVarint(this))
    if (tag < 8 || tag >= 2 ** 32)
      throw new BadRecord('the bytes are not Protobuf: a field has no valid number')
    return tag
  }

  private pass(tag: number): void {
    this.skipped = true
    const wire = tag & 7
    if (wire === VARINT) readVarint(this)
    else if (wire === DELIMITED) skipDelimited(this)
    else if (wire === FIXED32 || wire === FIXED64) this.skip(wire === FIXED32 ? 4 : 8)
    else if (wire !== START_GROUP)
      throw new BadRecord(`the bytes are not Protobuf: a field has wire type ${wire}`)
    else {
      if (++this.depth > MAX_DEPTH) throw tooDeep()
      for (let next; ((next = this.tag()) & 7) !== END_GROUP;) this.pass(next)
      this.depth--
    }
  }
}

function blankOf({ blank, slots }: Layout): Fields {
  const fields = { ...blank }
  for (const { field } of slots) {
    if (field.rule === 'repeated') fields[field.name] = []
    else if (field.rule === 'map') fields[field.name] = {}
  }
  return fields
}

function ownPart(branch: unknown, name: string): unknown {
  return branch && Object.hasOwn(branch, name) ? (branch as Fields)[name] : undefined
}

function emptyOf(layout: Layout): unknown {
  return new MessageReader().open(NO_BYTES).value(layout)
}
