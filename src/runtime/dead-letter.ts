import { messageOf, UnknownFormat } from '../base/errors.js'
import { userFrames } from '../base/stack.js'
import type { Deed, Stamp } from '../history/timeline.js'
import { writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { Header, RawRecord } from '../records/record.js'
import { Envelope } from './envelope.js'
import { Origin } from './origin.js'
import { shuffleRecord, type Parcel } from './parcel.js'

const FORMAT = 1
const LONGEST_REASON = 4000

/** The original record, with headers after its own that say where it was, what failed and where it re-enters. */
export function deadLetterOf(
  { entry, key, envelope }: Parcel,
  error: unknown,
  stamp: Stamp,
  now: number,
): RawRecord {
  const { origin, changes } = envelope
  const original = origin.record()?.record()
  const facts = {
    format: FORMAT,
    reason: messageOf(error).slice(0, LONGEST_REASON),
    topic: origin.topic,
    partition: origin.partition,
    offset: origin.offset,
    timestamp: origin.timestamp,
    'at-epoch': stamp.epoch,
    'at-mark': stamp.mark,
    step: entry,
    key,
    stack: userFrames(error).join('\n'),
    trail: origin.trail,
    changes: changes?.toString('base64') ?? '',
    original: original ? '' : 'none',
  }
  const added = Object.entries(facts)
    .filter(([, value]) => value !== '')
    .map(([name, value]): Header => [`weir-${name}`, Buffer.from(String(value))])
  return {
    key: original ? original.key : Buffer.from(key),
    value: original?.value ?? null,
    headers: [...(original?.headers ?? []), ...added],
    timestamp: now,
  }
}

/** The record that brings a dead letter back. It goes to the same partition of the job's shuffle topic. */
export function redriveRecord({ key, value, headers }: RawRecord, now: number): RawRecord {
  // The original record may have been a dead letter itself, with headers of the same names.
  const first = headers.findLastIndex(([name]) => name === 'weir-format')
  const facts = new Map(headers.slice(first).map(([name, text]) => [name, text?.toString()]))
  const fact = (name: string): string => facts.get(`weir-${name}`) ?? ''
  if (Number(fact('format')) !== FORMAT) throw new UnknownFormat('A dead letter', Number(fact('format')))

  const body = new ByteWriter()
  writeBody(body, { key, value, headers: headers.slice(0, first) })
  const [partition, offset, timestamp] = [
    Number(fact('partition')),
    Number(fact('offset')),
    Number(fact('timestamp')),
  ]
  const bytes = fact('original') === 'none' ? undefined : body.bytes
  const origin = new Origin(fact('topic'), partition, offset, timestamp, bytes, 0, body.length, fact('trail'))
  const envelope = new Envelope(origin, fact('changes') ? Buffer.from(fact('changes'), 'base64') : undefined)
  // Under the letter's own stamp: a rewind that rereads the original then passes over the redrive too.
  return shuffleRecord({ entry: fact('step'), key: fact('key'), envelope }, stampOfLetter(headers), now)
}

export function stampOfLetter(headers: readonly Header[]): Deed {
  const text = (fact: string): string =>
    headers.findLast(([name]) => name === `weir-${fact}`)?.[1]?.toString() ?? ''
  const number = (fact: string): number => Number(text(fact))
  const source = { topic: text('topic'), partition: number('partition'), offset: number('offset') }
  return { epoch: number('at-epoch'), mark: number('at-mark'), source }
}
