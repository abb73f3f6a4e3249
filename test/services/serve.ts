// Keeps Kafka and a registry running until it is interrupted, so that many runs can share them:
//   npx jiti test/services/serve.ts [--speed]
import { parseArgs } from 'node:util'
import { useServices } from './index.js'

const { values } = parseArgs({ options: { speed: { type: 'boolean' } } })
const { env } = await useServices({ tunedFor: values.speed ? 'speed' : 'tests' })
console.log(`export WEIR_BROKERS=${env.WEIR_BROKERS} WEIR_REGISTRY=${env.WEIR_REGISTRY}`)
