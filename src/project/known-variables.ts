import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { variable } from '../base/variables.js'

/** Every variable that Weir reads. A test compares the list with the source and with docs/settings.md. */
export const VARIABLES = [
  'WEIR_BROKERS',
  'WEIR_COMPILED',
  'WEIR_CONSOLE_TOKEN',
  'WEIR_DATA',
  'WEIR_HOST',
  'WEIR_LOG',
  'WEIR_PORT',
  'WEIR_REDIS',
  'WEIR_REGION',
  'WEIR_REGISTRY',
  'WEIR_REGISTRY_TOKEN',
  'WEIR_SASL_MECHANISM',
  'WEIR_SASL_PASSWORD',
  'WEIR_SASL_USERNAME',
  'WEIR_SSL',
  'WEIR_SSL_CA',
  'WEIR_SSL_CERT',
  'WEIR_SSL_KEY',
]

const MEANT_FOR_WEIR = /^w(ei|ie)r_/i
/** Kubernetes sets these for each Service, and one may well be called weir or weir-redis. */
const SERVICE_LINK = /_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)$/
/** Two slips make another word of a short name: WEIR_HOME is not meant for WEIR_HOST. */
const mostSlips = (name: string): number => (name.length > 'WEIR_'.length + 5 ? 2 : 1)

/**
 * Names each variable that Weir does not know. A near miss for one that is not set is refused: the command would
 * go on without that setting, and publish to the embedded engine, say, or connect without TLS.
 */
export function checkVariables(): void {
  for (const name of Object.keys(process.env)) {
    if (!MEANT_FOR_WEIR.test(name) || variable(name) === undefined) continue
    if (process.env.KUBERNETES_SERVICE_HOST && SERVICE_LINK.test(name)) continue
    // Windows ignores the case of a name.
    if (VARIABLES.includes(process.platform === 'win32' ? name.toUpperCase() : name)) continue
    const slips = (known: string): number => distance(name.toUpperCase().slice(4), known.slice(4))
    const nearest = VARIABLES.reduce((best, known) => (slips(known) < slips(best) ? known : best))
    const question = `${name} is not one of Weir's settings. Did you mean ${nearest}?`
    if (slips(nearest) <= mostSlips(nearest) && variable(nearest) === undefined)
      throw new WeirError(`${question} Rename it, or unset it.`)
    log.warn(question)
  }
}

/** Levenshtein's. */
function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, at) => at)
  for (const letter of a) {
    const next = [row[0]! + 1]
    for (let at = 0; at < b.length; at++)
      next.push(Math.min(next[at]! + 1, row[at + 1]! + 1, row[at]! + (letter === b[at] ? 0 : 1)))
    row = next
  }
  return row[b.length]!
}
