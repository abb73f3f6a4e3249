import type { Kind } from './checker.js'

interface Edit {
  /** In build/. */
  file: string
  find: string
  put: string
}

export interface Mutation {
  edits: Edit[]
  /** The faults that bring it out. */
  faults: string[]
  /** It counts as caught only by a finding of this kind. */
  shows: Kind
}

export const MUTATIONS: Record<string, Mutation> = {
  // Offsets are committed as from outside the group, which a broker does not check.
  fencing: {
    edits: [
      {
        file: 'engines/kafka/requests/transactions.js',
        find: 'out.int32(member.generation).string(member.memberId).string(member.instanceId)',
        put: "out.int32(-1).string('').int8(0)",
      },
    ],
    faults: ['isolate'],
    shows: 'repeated',
  },
  'aborted-filter': {
    edits: [
      {
        file: 'engines/kafka/reading/committed-slice.js',
        find: 'attributes & TRANSACTIONAL && aborting.has(producerId)',
        put: 'false',
      },
    ],
    faults: ['kill'],
    shows: 'aborted-but-visible',
  },
  // A batch whose reply was lost is sent again under new numbers.
  'sequence-numbers': {
    edits: [
      {
        file: 'engines/kafka/writing/partition-queue.js',
        find: 'errors.push(reply);',
        put: `errors.push(reply);
          for (const queue of queues) for (const batch of queue.batches) {
            batch.sequence = queue.nextSequence;
            queue.nextSequence += batch.bytes.readInt32BE(BATCH.count);
          }`,
      },
    ],
    faults: ['drop-produce-reply'],
    shows: 'repeated',
  },
}

export function mutate(source: string, { file, find, put }: Edit): string {
  const parts = source.split(find)
  if (parts.length === 2) return parts.join(put)
  throw new Error(
    `A mutation no longer applies: build/${file} has "${find}" ${parts.length - 1} times. Update test/chaos/mutations.ts.`,
  )
}
