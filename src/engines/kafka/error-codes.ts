import { Outage, WeirError } from '../../base/errors.js'
import { Fenced, TimestampRefused, type TopicPartition } from '../../ports/engine.js'

/** The codes of Kafka's protocol on which some caller acts. */
export const CODE = {
  offsetOutOfRange: 1,
  unknownTopic: 3,
  noLeader: 5,
  notLeader: 6,
  illegalGeneration: 22,
  unknownMember: 25,
  rebalancing: 27,
  topicDenied: 29,
  topicExists: 36,
  staleEpoch: 47,
  staleCoordinator: 52,
  notAttempted: 55,
  unstableOffsets: 88,
  unknownTransactionalId: 105,
} as const

/** The right broker was asked and did nothing, but it will be ready in a moment. */
export class Busy extends Outage {}

type Meaning = readonly [kind: new (message: string) => WeirError, explanation: string]

const MOVED: Meaning = [Outage, 'its leader is changing or down. Check that the brokers are running']
const UNKNOWN: Meaning = [Outage, 'the broker does not know the topic or partition. Check that it exists']
const FEW_REPLICAS: Meaning = [
  Outage,
  'too few replicas are in sync. Start the missing brokers, or lower min.insync.replicas',
]
const TOO_LARGE: Meaning = [
  WeirError,
  "a record is too large. Raise the topic's max.message.bytes, or write smaller records",
]
const GENERATION_OVER: Meaning = [Fenced, "this member's generation is over"]
const REPLACED: Meaning = [Fenced, 'the transaction timed out, or another producer took over its id']
const OUT_OF_STEP: Meaning = [Fenced, 'the broker has lost track of this producer']

/** The ACL that each refusal asks for: by its code, and on a topic by the action that was refused. */
const ACLS: readonly (readonly [code: number, action: RegExp, acl: string])[] = [
  [29, /^read the settings/, 'DescribeConfigs on the topic'],
  [29, /^create/, 'Create on the topic'],
  [29, /^write/, 'Write on the topic'],
  [29, /^(read topic|commit)/, 'Read on the topic'],
  // Describe is missing, which comes with either.
  [29, /^/, 'Read on the topic if it is an input, and Write on the topic if it is an output'],
  [30, /^/, 'Read on the group (to look at it, Describe will do)'],
  [31, /^write the \w+ marker/, 'Alter on the cluster'],
  [31, /^/, 'this operation on the cluster'],
  [53, /^/, 'Write on the transactional id'],
]

const MEANINGS: Record<number, Meaning | undefined> = {
  2: [WeirError, 'the broker found a batch corrupt. Check its disk and the network'],
  3: UNKNOWN,
  5: MOVED,
  6: MOVED,
  7: [Outage, 'the brokers did not finish in time. Check that all are running'],
  8: MOVED,
  9: MOVED,
  10: TOO_LARGE,
  13: [Outage, 'the broker lost a connection to another'],
  14: [Busy, 'the coordinator is still loading'],
  15: [
    Outage,
    'no coordinator is available. A cluster of fewer than three brokers needs offsets.topic.replication.factor, ' +
      "transaction.state.log.replication.factor and transaction.state.log.min.isr set to 1 in the brokers' settings",
  ],
  16: [Outage, 'the coordinator is changing'],
  17: [WeirError, 'the name is not allowed. Use up to 249 letters, digits, dots, dashes and underscores'],
  18: TOO_LARGE,
  19: FEW_REPLICAS,
  20: FEW_REPLICAS,
  22: GENERATION_OVER,
  23: [WeirError, "another kind of consumer uses this group. Stop it, or change the job's name"],
  25: GENERATION_OVER,
  26: [
    WeirError,
    "the session timeout is outside the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms",
  ],
  27: GENERATION_OVER,
  32: [
    TimestampRefused,
    "a record's timestamp is outside the topic's message.timestamp limits. Check this machine's clock",
  ],
  41: [Outage, 'the controller is changing'],
  45: OUT_OF_STEP,
  47: REPLACED,
  48: REPLACED,
  49: REPLACED,
  50: [WeirError, "the brokers' transaction.max.timeout.ms is too low. Raise it to 10000 or more"],
  51: [Busy, 'the transaction before it has not finished. Check that all brokers are running'],
  56: [Outage, "the broker's disk has failed"],
  59: OUT_OF_STEP,
  69: GENERATION_OVER,
  72: MOVED,
  74: MOVED,
  75: MOVED,
  78: MOVED,
  81: [WeirError, "the group is full. Run fewer processes, or raise the brokers' group.max.size"],
  82: [Fenced, 'another member with the same instance id has replaced this one'],
  89: [Outage, 'a quota is used up'],
  90: REPLACED,
  100: UNKNOWN,
  103: UNKNOWN,
  120: REPLACED,
}

/** `action` completes "Cannot …". `detail` is the broker's own message. */
export function errorOf(code: number, action: string, detail?: string | null): WeirError {
  const meaning = MEANINGS[code] ?? denial(code, action)
  if (meaning) return new meaning[0](`Cannot ${action}: ${meaning[1]} (Kafka error ${code}).`)
  // -1 is a fault inside the broker, which often passes.
  const Kind = code === -1 ? Outage : WeirError
  return new Kind(`Cannot ${action}: ${detail || "see the broker's log"} (Kafka error ${code}).`)
}

function denial(code: number, action: string): Meaning | undefined {
  const acl = ACLS.find(([known, actions]) => known === code && actions.test(action))?.[2]
  if (!acl) return undefined
  return [WeirError, `permission is denied. The ACLs of the user that Weir signs in as must allow ${acl}`]
}

export function check(code: number, action: string, detail?: string | null): void {
  if (code !== 0) throw errorOf(code, action, detail)
}

export function nameOf({ topic, partition }: TopicPartition): string {
  return `topic "${topic}" partition ${partition}`
}

/** Waits for all, so that nothing is still in flight at a retry. Prefers an error that no retry can mend. */
export async function allDone<T>(work: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(work)
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as Error] : []))
  if (errors.length > 0) throw gravest(errors)
  return Promise.all(work)
}

export function gravest(errors: readonly Error[]): Error {
  return errors.find((error) => !(error instanceof Outage)) ?? errors[0]!
}
