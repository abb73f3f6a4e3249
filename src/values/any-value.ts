// Values that have no schema are stored as MessagePack.
import { Packr } from 'msgpackr'
import { BadRecord, messageOf } from '../base/errors.js'

// Records tell objects from Maps, and each value carries its own record definitions.
const packr = new Packr({
  useRecords: true,
  moreTypes: true,
  copyBuffers: true,
  useBigIntExtension: true,
  writeFunction() {
    throw new Error('it holds a function')
  },
})

export function pack(value: unknown): Buffer {
  try {
    return packr.pack(value)
  } catch (error) {
    throw new BadRecord(`the message cannot be stored, as only plain data can: ${messageOf(error)}`)
  }
}

export function unpack(bytes: Buffer): unknown {
  return packr.unpack(bytes)
}
