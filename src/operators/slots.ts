import type { Store } from './step.js'

/** The store key of one of several values that are kept for a key, each under a number. */
export function slotKey(slot: number, key: string): string {
  return `${slot}:${key}`
}

export function splitSlotKey(stored: string): [slot: number, key: string] {
  const colon = stored.indexOf(':')
  return [Number(stored.slice(0, colon)), stored.slice(colon + 1)]
}

export function scanSlots(
  store: Store<unknown>,
  visit: (key: string, slot: number, writtenAt: number) => void,
): void {
  store.scan((stored, writtenAt) => {
    const [slot, key] = splitSlotKey(stored)
    visit(key, slot, writtenAt)
  })
}

/** A store's keys as a list, for work that reads or writes stores, which a scan's visitor may not. */
export function keysOf(store: Store<unknown>): string[] {
  const keys: string[] = []
  store.scan((key) => keys.push(key))
  return keys
}
