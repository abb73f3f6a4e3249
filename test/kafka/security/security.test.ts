// One file, so that all of these share one broker.
import { describe } from 'vitest'
import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { engineContract } from '../../engines/contract.js'
import { aclScenarios } from './acls.js'
import { securedKafka } from './broker.js'
import { commandScenarios } from './commands.js'
import { signingInScenarios } from './signing-in.js'

const secured = await securedKafka()

describe('side by side', { concurrent: true }, () => {
  for (const way of ['TLS', 'mutual TLS', 'PLAIN', 'SCRAM-SHA-512', 'OAUTHBEARER']) {
    describe(way, { concurrent: true }, () => {
      describe('in turn', { concurrent: false }, () =>
        engineContract(way, () => openKafkaEngine(secured.ways[way])),
      )
    })
  }
})
describe('signing in', () => signingInScenarios(secured))
describe('commands', () => commandScenarios(secured))
describe('the documented ACLs', () => aclScenarios(secured))
