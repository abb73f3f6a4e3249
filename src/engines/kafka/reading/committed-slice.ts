import { crc32c } from '@node-rs/crc32'
import { messageOf, WeirError } from '../../../base/errors.js'
import type { Position, Slice } from '../../../ports/engine.js'
import { BATCH, openBatch, readInt64, type RecordBatch } from '../../../records/batch.js'
import { gunzip, unlz4, unsnappy, unzstd } from '../../../records/decompress.js'
import { RecordCursor } from '../../../records/record-cursor.js'
import { nameOf } from '../error-codes.js'
import type { Fetched } from '../requests/fetch.js'
import { TRANSACTIONAL } from '../requests/produce.js'

/** The most that one batch may expand to. */
export const MAX_EXPANDED_BYTES = 128 * 2 ** 20
/** A header of two bytes takes a hundred times that once it is read. */
export const MAX_HEADERS = 100_000

const CODEC = 0x07
const CODECS = [undefined, gunzip, unsnappy, unlz4, unzstd]
const CONTROL = 0x20
const ABORT_MARKER = 0
/** A slice ends once it holds this much, however well it was compressed. The rest is fetched again. */
const SLICE_BYTES = 16 * 2 ** 20

/**
 * Turns what a fetch brought for one partition into its committed batches. It ends before a batch that cannot be
 * read, and throws once that is the next.
 */
export function committedSlice(
  from: Position,
  fetched: Pick<Fetched, 'records' | 'aborted' | 'stableEnd'>,
): Slice {
  const { records } = fetched
  // The broker lists these in the order of their ends. Here the next to begin is last.
  const upcoming = fetched.aborted.toSorted((a, b) => b.firstOffset - a.firstOffset)
  const aborting = new Set<bigint>()
  const batches: RecordBatch[] = []
  let nextOffset = from.offset
  try {
    for (
      let at = 0, size = 0, batch;
      size < SLICE_BYTES && (batch = batchAt(records, at));
      at += batch.length
    ) {
      const end = readInt64(batch, BATCH.baseOffset) + batch.readInt32BE(BATCH.lastOffsetDelta) + 1
      const attributes = batch.readInt16BE(BATCH.attributes)
      const producerId = batch.readBigInt64BE(BATCH.producerId)
      while (upcoming.length > 0 && upcoming.at(-1)!.firstOffset < end)
        aborting.add(upcoming.pop()!.producerId)

      const aborted = attributes & TRANSACTIONAL && aborting.has(producerId)
      if (attributes & CONTROL) {
        if (aborted && isAbortMarker(batch)) aborting.delete(producerId)
      } else if (!aborted && end > nextOffset && batch.readInt32BE(BATCH.count) > 0) {
        batches.push(attributes & CODEC ? expanded(batch, attributes & CODEC) : openBatch(batch))
        size += batches.at(-1)!.records.length
      }
      nextOffset = Math.max(nextOffset, end)
    }
  } catch (error) {
    if (nextOffset === from.offset) {
      throw new WeirError(
        `Cannot read the batch at offset ${nextOffset} of ${nameOf(from)}: ${messageOf(error)}. Nothing was skipped.`,
      )
    }
  }
  return { batches, nextOffset, readableEnd: fetched.stableEnd }
}

/** The CRC covers only the compressed bytes, so the records are counted too. */
function expanded(batch: Buffer, codec: number): RecordBatch {
  const expand = CODECS[codec]
  if (!expand) throw new Error(`its compression type ${codec} is unknown`)
  const opened = openBatch(batch, expand(batch.subarray(BATCH.records), MAX_EXPANDED_BYTES))
  let missing = batch.readInt32BE(BATCH.count)
  for (const at = new RecordCursor().open(opened); at.next(); missing--)
    if (at.headerCount > MAX_HEADERS) throw new Error(`a record passes the limit of ${MAX_HEADERS} headers`)
  if (missing !== 0) throw new Error('it is corrupt: it does not hold as many records as it claims')
  return opened
}

/** The checked batch that starts here, unless the broker's size limit cut it short. */
function batchAt(records: Buffer, at: number): Buffer | undefined {
  if (at + BATCH.magic >= records.length) return undefined
  const magic = records[at + BATCH.magic]!
  if (magic !== 2) {
    throw new Error(
      `it has message format ${magic}, and Weir reads only format 2, which Kafka 0.11 brought in. ` +
        'Copy the records to a new topic with a current client',
    )
  }
  const size = BATCH.leaderEpoch + records.readInt32BE(at + BATCH.length)
  if (at + size > records.length) return undefined
  const batch = records.subarray(at, at + size)
  if (size >= BATCH.records && crc32c(batch.subarray(BATCH.attributes)) === batch.readUInt32BE(BATCH.crc))
    return batch
  throw new Error("it is corrupt: its CRC does not match. Check the broker's disk and the network")
}

function isAbortMarker(batch: Buffer): boolean {
  const marker = new RecordCursor().open(openBatch(batch))
  return marker.next() && marker.bytes.readInt16BE(marker.keyStart + 2) === ABORT_MARKER
}
