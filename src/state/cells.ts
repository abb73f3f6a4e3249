import { ByteWriter, copyBytes } from '../records/byte-writer.js'
import type { EncodedKey } from './encoded-key.js'

/** Changed since the last commit was put together. */
export const DIRTY = 1
/** Changed since the last save to disk. */
export const UNSAVED = 2
export const DELETED = 4
/** The changelog holds a value for it, so a delete needs a tombstone. */
export const LOGGED = 8
/** The undo log has what it held at the last mark. */
export const MARKED = 32
/** The disk may hold a value for it, so a delete must reach the disk too. */
export const ON_DISK = 64
/** It outgrew its room. Its value length now holds its new address. */
const MOVED = 16

// A cell is this header, then its key, then room for its value.
const KEY_LENGTH = 0
const STORE = 2
const FLAGS = 3
const VALUE_LENGTH = 4
const ROOM = 8
const STAMP = 12
const KEY = 20

/** Address 0 means "none". */
const FIRST = 4
const FIRST_INDEX_BITS = 8

/**
 * A hash table from (store, key) to bytes, in two flat buffers that the garbage collector never walks. A cell
 * is known by its address. All the stores of one key start at the same place in the index, so they share a
 * cache line. Nothing is freed singly: see `sweep` and `clear`.
 */
export class Cells {
  heap!: ByteWriter
  /** Pairs of tag and address, probed linearly. */
  private index!: Int32Array
  private shift = 0
  private count = 0
  /** About how much of the heap a sweep would free. */
  private garbage = 0

  constructor() {
    this.clear()
  }

  get bytesUsed(): number {
    return this.heap.length + this.index.byteLength
  }

  /** Keeps its buffers if they suit `budget`: making large ones again and again sets off full garbage collections. */
  clear(budget = 0): void {
    if (budget > 0 && this.index.byteLength < budget / 2 && this.bytesUsed < budget * 2) this.index.fill(0)
    else {
      this.heap = new ByteWriter(4096)
      this.index = new Int32Array(2 << FIRST_INDEX_BITS)
      this.shift = 32 - FIRST_INDEX_BITS
    }
    this.heap.length = FIRST
    this.count = this.garbage = 0
  }

  /** Notes a deleted cell that neither the changelog nor the disk has to hear of any more. */
  discard(cell: number): void {
    this.setFlags(cell, DELETED | (this.flags(cell) & MARKED))
    this.garbage += this.sizeOf(cell)
  }

  /** Frees discarded cells once they take half the heap, and at least `least` bytes. That changes all addresses. */
  sweep(least: number): boolean {
    const { heap: former, garbage } = this
    if (garbage < least || garbage * 2 < former.length) return false
    const heap = new ByteWriter(former.length - (garbage >> 1))
    heap.length = FIRST
    this.count = this.garbage = 0
    this.forEach((cell) => {
      const kept = (this.flags(cell) & ~MARKED) !== DELETED
      const address = kept ? heap.length : 0
      if (kept) heap.copy(former.view, cell, cell + this.sizeOf(cell))
      former.view.setInt32(cell + VALUE_LENGTH, address, true)
      this.count += Number(kept)
    })
    const { index } = this
    for (let at = 1; at < index.length; at += 2)
      if (index[at] !== 0) index[at] = former.view.getInt32(index[at]! + VALUE_LENGTH, true)
    this.heap = heap
    this.rebuildIndex(Math.max(FIRST_INDEX_BITS, 32 - Math.clz32(this.count * 3)))
    return true
  }

  /** Where the key is in the index, or where it would go. Valid until the next `allocate`. */
  slotOf(store: number, key: EncodedKey): number {
    const { index } = this
    const tag = tagOf(store, key.hash)
    const mask = index.length - 1
    for (let slot = (tag >>> this.shift) << 1; ; slot = (slot + 2) & mask) {
      const cell = index[slot + 1]!
      if (cell === 0 || (index[slot] === tag && this.holds(cell, store, key.encoded))) return slot
    }
  }

  /** Draws the cells of keys with these hashes into the cache, and overwrites the hashes. */
  prefetch(hashes: Int32Array, count: number): void {
    const { index, shift } = this
    const { bytes } = this.heap
    for (let at = 0; at < count; at++) {
      const tag = tagOf(0, hashes[at]!)
      let slot = (tag >>> shift) << 1
      // It is often in the next slot, and that is mostly in the same cache line.
      if ((index[slot]! ^ tag) >>> 8 !== 0) slot = (slot + 2) & (index.length - 1)
      hashes[at] = index[slot + 1]!
    }
    for (let at = 0; at < count; at++)
      hashes[at] = bytes[hashes[at]!]! + bytes[Math.min(hashes[at]! + 64, bytes.length - 1)]!
  }

  cellAt(slot: number): number {
    return this.index[slot + 1]!
  }

  /** Gives the key in `slot` a new cell, with room for `length` bytes and no value. */
  allocate(slot: number, store: number, key: EncodedKey, length: number): number {
    const { heap } = this
    const keyLength = key.encoded.length
    const former = this.cellAt(slot)
    // A value that has outgrown one cell is likely to grow again.
    const size = (KEY + keyLength + length + (length >> (former ? 1 : 3)) + 7) & ~3
    heap.reserve(size)
    const cell = heap.length
    const { view } = heap
    heap.length += size
    view.setUint16(cell + KEY_LENGTH, keyLength, true)
    view.setUint8(cell + STORE, store)
    view.setUint8(cell + FLAGS, DELETED)
    view.setInt32(cell + VALUE_LENGTH, 0, true)
    view.setInt32(cell + ROOM, size - KEY - keyLength, true)
    view.setFloat64(cell + STAMP, 0, true)
    copyBytes(key.encoded.view, 0, keyLength, view, cell + KEY)

    this.index[slot] = tagOf(store, key.hash)
    this.index[slot + 1] = cell
    if (former) {
      view.setUint8(former + FLAGS, MOVED)
      view.setInt32(former + VALUE_LENGTH, cell, true)
      this.garbage += this.sizeOf(former)
    } else if (++this.count * 3 > this.index.length) {
      this.rebuildIndex(33 - this.shift)
    }
    return cell
  }

  /** The value must fit the cell's room. */
  write(cell: number, source: DataView, start: number, end: number, stamp: number, flags: number): void {
    const { view } = this.heap
    copyBytes(source, start, end, view, this.valueStart(cell))
    view.setInt32(cell + VALUE_LENGTH, end - start, true)
    view.setFloat64(cell + STAMP, stamp, true)
    view.setUint8(cell + FLAGS, flags)
  }

  /** The address that a cell has now. */
  current(cell: number): number {
    while (this.flags(cell) & MOVED) cell = this.heap.view.getInt32(cell + VALUE_LENGTH, true)
    return cell
  }

  /** Visits every cell, oldest first, deleted ones too. */
  forEach(visit: (cell: number) => void): void {
    for (let cell = FIRST; cell < this.heap.length; cell += this.sizeOf(cell)) {
      if (!(this.flags(cell) & MOVED)) visit(cell)
    }
  }

  store(cell: number): number {
    return this.heap.view.getUint8(cell + STORE)
  }

  flags(cell: number): number {
    return this.heap.view.getUint8(cell + FLAGS)
  }

  setFlags(cell: number, flags: number): void {
    this.heap.view.setUint8(cell + FLAGS, flags)
  }

  /** When the cell was written. */
  stamp(cell: number): number {
    return this.heap.view.getFloat64(cell + STAMP, true)
  }

  room(cell: number): number {
    return this.heap.view.getInt32(cell + ROOM, true)
  }

  keyStart(cell: number): number {
    return cell + KEY
  }

  /** Also where the key ends. */
  valueStart(cell: number): number {
    return cell + KEY + this.heap.view.getUint16(cell + KEY_LENGTH, true)
  }

  valueEnd(cell: number): number {
    return this.valueStart(cell) + this.heap.view.getInt32(cell + VALUE_LENGTH, true)
  }

  private sizeOf(cell: number): number {
    return this.valueStart(cell) - cell + this.room(cell)
  }

  private holds(cell: number, store: number, { view: wanted, length }: ByteWriter): boolean {
    const { view } = this.heap
    if (view.getUint16(cell + KEY_LENGTH, true) !== length || this.store(cell) !== store) return false
    const key = cell + KEY
    let at = 0
    for (; at + 4 <= length; at += 4)
      if (view.getInt32(key + at, true) !== wanted.getInt32(at, true)) return false
    for (; at < length; at++) if (view.getUint8(key + at) !== wanted.getUint8(at)) return false
    return true
  }

  private rebuildIndex(bits: number): void {
    const former = this.index
    const index = (this.index = new Int32Array(2 << bits))
    const mask = index.length - 1
    this.shift = 32 - bits
    for (let from = 0; from < former.length; from += 2) {
      if (former[from + 1] === 0) continue
      let slot = (former[from]! >>> this.shift) << 1
      while (index[slot + 1] !== 0) slot = (slot + 2) & mask
      index[slot] = former[from]!
      index[slot + 1] = former[from + 1]!
    }
  }
}

/** The top bits pick the slot. The hash is mixed again, as all of a partition's keys share part of it. */
function tagOf(store: number, hash: number): number {
  return Math.imul(hash, 0x9e3779b1) ^ store
}
