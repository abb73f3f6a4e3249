import type { AvroType, Reader } from './avsc.js'

/** Reads what `writer` wrote as values of `reader`. Throws if no such value could be read. */
export function readerOf(writer: AvroType, reader: AvroType): Reader {
  return reader.createResolver(writer, { ignoreNamespaces: true })
}
