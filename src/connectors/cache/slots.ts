// A cluster runs a script only on keys of one hash slot, so a key's guard must be in the key's slot.
const SLOTS = 16384
const PREFIX = 'weir:1:'

/** The lowest number that hashes to each slot, as far as numbers have been tried. */
const tags = new Map<number, number>()
let tried = 0

/** The name of the key that holds this key's floor and lease. */
export function guardOf(key: string): string {
  if (!key.includes('}')) return `${PREFIX}{${key}}`
  return `${PREFIX}{${tagOf(key) ?? tagFor(slotOf(key))}}${key}`
}

/** CRC-16/XMODEM, as the cluster specification has it. */
export function slotOf(key: string): number {
  let crc = 0
  for (const byte of Buffer.from(tagOf(key) ?? key)) {
    crc ^= byte << 8
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff
  }
  return crc % SLOTS
}

function tagOf(key: string): string | undefined {
  const open = key.indexOf('{')
  const close = key.indexOf('}', open)
  return open >= 0 && close > open + 1 ? key.slice(open + 1, close) : undefined
}

/** For a key such as `a{}b`, which is hashed whole and yet cannot go between braces. */
function tagFor(slot: number): number {
  for (; !tags.has(slot); tried++) {
    const found = slotOf(String(tried))
    if (!tags.has(found)) tags.set(found, tried)
  }
  return tags.get(slot)!
}
