import {
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeSync,
} from 'node:fs'

function overwrite(file, bytes, at) {
  const descriptor = openSync(file, 'r+')
  writeSync(descriptor, bytes, 0, bytes.length, at)
  closeSync(descriptor)
}

/** What can happen to a file. */
export const DAMAGE = {
  deleted: (file) => rmSync(file),
  emptied: (file) => truncateSync(file),
  'cut short': (file) => truncateSync(file, Math.min(8192, statSync(file).size >> 1)),
  garbled: (file) => overwrite(file, Buffer.alloc(statSync(file).size, 'garbage'), 0),
  'garbled after its header': (file) =>
    overwrite(file, Buffer.alloc(Math.max(1, statSync(file).size - 8192), 0xa7), 8192),
  'replaced by a folder'(file) {
    rmSync(file)
    mkdirSync(file)
  },
}

/** Leaves a file that lmdb finds nothing wrong with. */
export function changeText(file, from, to) {
  overwrite(file, Buffer.from(to), readFileSync(file).indexOf(from))
}
