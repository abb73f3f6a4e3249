import type { Versions } from '../network/kafkajs.js'
import type { OwnRequest } from '../network/wire.js'

const FINALIZED_FEATURES = 2

export interface Capabilities {
  readonly versions: Versions
  /** The cluster's finalized `transaction.version`; 0 before Kafka 4. */
  readonly transactionVersion: number
}

/** Transactions v2, in which each has an epoch of its own. */
export const hasOwnEpochs = ({ transactionVersion }: Capabilities): boolean => transactionVersion >= 2

export const apiVersions: OwnRequest<Capabilities> = {
  name: 'ApiVersions',
  key: 18,
  version: 3,
  write: (out) => void out.string('weir-streams').string('1'),
  read(reply) {
    const versions: Versions = {}
    let transactionVersion = 0
    // A broker too old for this request is taken to support nothing, which the next request reports.
    if (reply.int16() !== 0) return { versions, transactionVersion }
    reply.structs(() => (versions[reply.int16()] = { minVersion: reply.int16(), maxVersion: reply.int16() }))
    reply.throttle().tags((tag, field) => {
      if (tag !== FINALIZED_FEATURES) return
      field.structs(() => {
        const [name, level] = [field.string(), field.int16(), field.int16()]
        if (name === 'transaction.version') transactionVersion = level
      })
    })
    return { versions, transactionVersion }
  },
}
