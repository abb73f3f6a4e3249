// `npm start`: feeds scrambled orders through the example jobs, on the embedded engine.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { expectedRows, orderEvents, RESTAURANTS, scrambled, seeded, valuesOn } from './orders.js'

const ORDERS = 3000
const DATA = '.weir/demo'
const env = { ...process.env, WEIR_DATA: DATA, WEIR_BROKERS: '', WEIR_REGISTRY: '', NODE_ENV: 'development' }

function weir(args, input) {
  const options = { env, input, encoding: 'utf8', maxBuffer: Infinity, stdio: 'pipe' }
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
console.log(`Look around: WEIR_DATA=${DATA} npx weir read order-status`)
process.exitCode = right ? 0 : 1
