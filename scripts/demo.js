// `npm start`: feeds scrambled orders through the example jobs, on the embedded engine.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { Cache } from 'weir-streams/cache'
import { expectedRows, orderEvents, RESTAURANTS, scrambled, seeded, valuesOn } from './orders.js'

const ORDERS = 3000
const DATA = '.weir/demo'
const REGIONS = ['eu', 'us']
const NO_SERVICES = { WEIR_BROKERS: '', WEIR_REGISTRY: '', WEIR_REDIS: '' }
Object.assign(process.env, NO_SERVICES, { WEIR_DATA: DATA, NODE_ENV: 'development' })

function weir(args, input) {
  const options = { input, encoding: 'utf8', maxBuffer: Infinity, stdio: 'pipe' }
  return execFileSync(process.execPath, ['bin/weir.js', ...args], options).trimEnd()
}

function show(...args) {
  console.log(`\n$ weir ${args.join(' ')}\n${weir(args)}`)
}

rmSync(DATA, { recursive: true, force: true })
const random = seeded(1)
const events = orderEvents(ORDERS, random)
const sent = scrambled(events, random)
console.log(
  `${ORDERS} orders make ${events.length} events. Publishing them shuffled, ${sent.length - events.length} of them twice.`,
)
const menus = Array.from({ length: RESTAURANTS }, (_, n) => {
  return { event_id: `menu-${n}`, key: `restaurant-${n}`, version: 1, prices_cents: { pho: 900 + n } }
})
for (const topic of ['orders', 'payments', 'deliveries', 'menus']) {
  const lines = (topic === 'menus' ? menus : valuesOn(topic, sent)).map((value) => JSON.stringify(value))
  weir(['publish', topic], lines.join('\n'))
  console.log(`  ${topic}: ${lines.length}`)
}

show('run', '--until-idle')
console.log(
  '\nEarly events were parked until their turn, repeats were dropped, and the rest were folded into rows.',
)
show('get', 'order-status', 'order-17')
show('get', 'order-prices', 'order-17')
show('get', 'restaurant-load', 'restaurant-3@2026-01-01T00:05:00.000Z')

const rows = weir(['read', 'order-status', '--json'])
  .split('\n')
  .map((line) => JSON.parse(line))
const right = isDeepStrictEqual(
  Object.fromEntries(rows.map(({ key, value }) => [key, value])),
  expectedRows(events),
)
console.log(
  `\nThe ${rows.length} rows of order-status ${right ? 'equal' : 'DIFFER FROM'} those of taking each event once, in order.`,
)

// A service in each region reads a menu through its own cache, and the menu's owner publishes one change.
let menu = menus[0]
const caches = REGIONS.map((region) => new Cache({ region }))
async function served(what) {
  const found = []
  for (const cache of caches) found.push(await cache.getOrLoad(`menu:${menu.key}`, () => menu, { ttl: '1h' }))
  const prices = found.map(({ prices_cents }, at) => `${prices_cents.pho} in ${REGIONS[at]}`)
  console.log(`${what}: pho costs ${prices.join(' and ')}.`)
  return found.map(({ version }) => version)
}
console.log()
const versions = [await served('Two regions cache a menu')]
menu = { ...menu, event_id: 'new-menu', version: 2, prices_cents: { pho: 1200 } }
weir(['publish', 'menus'], JSON.stringify(menu))
console.log('Its owner publishes one change, to 1200.')
for (const region of REGIONS) {
  show('run', 'menu-cache', '--region', region, '--until-idle')
  versions.push(await served(`Now that ${region} has caught up`))
}
await Promise.all(caches.map((cache) => cache.close()))
const fresh = isDeepStrictEqual(versions.flat(), [1, 1, 2, 1, 2, 2])
if (!fresh) console.log('The regions served the WRONG versions.')

console.log(`\nLook around: WEIR_DATA=${DATA} npx weir read order-status`)
process.exitCode = right && fresh ? 0 : 1
