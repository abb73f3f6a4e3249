import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { KeyMap } from '../../src/base/key-map.js'
import { PROPERTY } from '../support/events.js'

test('does what a Map does, through growth and deletes', async () => {
  const key = fc.oneof(fc.nat(60).map(String), fc.string({ unit: 'binary', maxLength: 2 }))
  const changes = fc.array(fc.tuple(key, fc.option(fc.nat(), { freq: 3 })), { maxLength: 300, size: 'max' })
  await fc.assert(
    fc.property(changes, (list) => {
      const [map, model] = [new KeyMap(), new Map()]
      for (const [key, value] of list) {
        for (const one of [map, model]) void (value === null ? one.delete(key) : one.set(key, value))
        if (map.size !== model.size) return false
      }
      expect(list.map(([key]) => map.get(key))).toEqual(list.map(([key]) => model.get(key)))
      expect(map.keys().sort()).toEqual([...model.keys()].sort())
    }),
    PROPERTY,
  )
})
