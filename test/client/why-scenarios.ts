import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { RestaurantLoad } from '../../schemas/index.js'
import { createClient } from '../../src/client/index.js'
import { table } from '../../src/index.js'
import { partitionOf } from '../../src/records/partitioner.js'
import { order } from '../cli/data.js'
import { eventually } from '../support/connection.js'
import { makeProject, ROOT } from '../support/project.js'

const STUCK = `
  import { map, merge } from 'rxjs'
  import { aggregate, effect, enrich, foldInto, inVersionOrder, job, join, perKey, table } from 'weir-streams'
  import { RestaurantLoad } from '../schemas/index.js'
  import { menus, orders, restaurantLoad } from '../schemas/topics.js'

  const counts = table('@@counts', RestaurantLoad)
  const row = (key, orders) => ({ restaurant_id: key, from: 0, orders })
  const never = (_, { signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject))
  class Kitchen {
    constructor() {
      console.error('kitchen started')
    }
  }

  export default job({
    name: '@@stuck',
    from: { orders, menus },
    inject: { kitchen: Kitchen },
    retry: { attempts: 2, delay: '1h' },
    run: ({ orders, menus }) =>
      merge(
        orders.pipe(
          map((message) => (message.key === 'failing' ? message.no.such.field : message)),
          inVersionOrder({ deadline: '1h' }),
          foldInto(counts, (before, { key }) => row(key, (before?.orders ?? 0) + 1)),
          effect(never, { timeout: '1h' }),
        ),
        orders.pipe(join(menus, { on: () => 'r9', version: () => 4, deadline: '1h' })),
        orders.pipe(enrich(never, { timeout: '1h' })),
        orders.pipe(aggregate(restaurantLoad, { window: '5m', grace: '1h' }, (before, { key }) => row(key, (before?.orders ?? 0) + 1))),
        orders.pipe(
          perKey({
            state: RestaurantLoad,
            onMessage({ key, version }, { setState, setTimer }) {
              setState(row(key, version))
              setTimer('remind', 4e12)
            },
            onTimer() {},
          }),
        ),
      ),
  })`

/** What `weir why` must do on either engine. */
export function whyScenarios(kafka) {
  test('each operator explains its own state, while the job runs and after', async () => {
    const { name, publish, start, ok } = makeProject({ kafka, files: { 'jobs/stuck.ts': STUCK } })
    // It ends as the first does, and is in the same task.
    const alike = Array.from({ length: 99 }, (_, at) => `${at}o1`).find(
      (key) => partitionOf(key, 6) === partitionOf('o1', 6),
    )
    const events = [1, 4, 6].map((version) => order('o1', { version }))
    await publish('orders', [
      ...events,
      order(alike),
      order(alike, { version: 3 }),
      order('failing'),
      order('late', { occurred_at: -1 }),
    ])
    const runner = start(['run', name('stuck'), '--create-topics', '--threads', '1'])
    const why = (key, ...flags) => ok(['why', name('stuck'), key, ...flags])
    await eventually(async () =>
      expect((await why('o1', '--json')).lines[0]).toMatchObject({ task: partitionOf('o1', 6), unread: 0 }),
    )
    await eventually(async () =>
      expect((await why('failing', '--json')).lines[0].facts).toMatchObject([
        { kind: 'retry', message: { value: order('failing') } },
      ]),
    )
    await eventually(async () =>
      expect((await why('late')).stdout).toMatch(/1 dead letter\.[^]*the event's time, -1/),
    )
    await runner.stop('SIGKILL')

    const [json, text, unknown] = await Promise.all([why('o1', '--json'), why('o1'), why('1')])
    const { facts } = json.lines[0]
    const waiting = (step, kind, more = {}) =>
      events.map((value) => ({ step, kind, message: { value }, ...more }))
    expect(facts).toMatchObject([
      { kind: 'version', version: 1 },
      {
        kind: 'parked',
        version: 4,
        waitsFor: [[2, 3]],
        deadline: facts[1].since + 3_600_000,
        message: { topic: name('orders'), value: events[1] },
      },
      {
        kind: 'parked',
        version: 6,
        waitsFor: [
          [2, 3],
          [5, 5],
        ],
      },
      { kind: 'row', table: name('counts'), value: { orders: 1 } },
      { kind: 'call', step: 'effect', message: { value: { orders: 1 } } },
      ...waiting('join', 'join', { row: 'r9', version: 4 }),
      ...waiting('enrich', 'call'),
      { kind: 'row', rowKey: 'o1@2027-01-15T08:00:00.000Z', value: { orders: 3 } },
      { kind: 'state', step: 'perKey', value: { orders: 6 } },
      { kind: 'timer', name: 'remind', due: 4e12 },
    ])
    expect(text.stdout).toContain('It has 9 waiting messages and no dead letters.')
    expect(text.stdout).toContain('It waits for versions 2 to 3, 5. Its deadline is due at')
    expect(text.stdout).toContain('for version 4 of key "r9" to join')
    expect(unknown.stdout).toContain('The job knows nothing of it')
    expect([runner.output.stderr, text.stderr].map((log) => log.includes('kitchen started'))).toEqual([
      true,
      false,
    ])
  })

  test("the command and the client get a window's row that aggregate wrote", async () => {
    const source = readFileSync(join(ROOT, 'jobs/restaurant-load.ts'), 'utf8').replace("name: '", "name: '@@")
    const { name, publish, ok, dir } = makeProject({ kafka, files: { 'jobs/restaurant-load.ts': source } })
    const restaurants = ['r1', 'r2', 'r3', 'a@b']
    await publish(
      'orders',
      restaurants.flatMap((id) =>
        ['x', 'y'].map((key) => order(id + key, { data: { ...order('').data, restaurant_id: id } })),
      ),
    )
    await ok(['run', name('restaurant-load'), '--until-idle', '--threads', '1'])
    const keys = restaurants.map((id) => `${id}@2027-01-15T08:00:00.000Z`)
    const rows = restaurants.map((id) => ({ restaurant_id: id, from: 1_800_000_000_000, orders: 2 }))
    expect((await ok(['get', name('restaurant-load'), keys[3], '--json'])).lines).toMatchObject([
      { value: rows[3] },
    ])

    if (!kafka) for (const variable of ['WEIR_BROKERS', 'WEIR_REGISTRY']) vi.stubEnv(variable, '')
    const client = await createClient({ dataDir: join(dir, '.weir') })
    vi.unstubAllEnvs()
    onTestFinished(() => client.close())
    const load = table(name('restaurant-load'), RestaurantLoad)
    expect(await Promise.all(keys.map((key) => client.get(load, key)))).toEqual(rows)
  })
}
