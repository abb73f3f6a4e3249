import { request } from 'node:http'
import { expect, vi } from 'vitest'

/** Starts a project's console on a free port. */
export async function startConsole(project, args = [], env = {}) {
  const command = project.start(['console', '--port', '0', '--json', ...args], { env })
  const { output } = command
  await vi.waitFor(() => expect(output.stdout, output.stderr).toContain('\n'), { timeout: 90_000 })
  const { url } = JSON.parse(output.stdout)

  // Not `fetch`, which will not send a Host header of our choosing.
  const send = (path, { body, headers = {} } = {}) =>
    new Promise((resolve, reject) => {
      const method = body === undefined ? 'GET' : 'POST'
      const options = { method, agent: false, headers: { 'content-type': 'application/json', ...headers } }
      request(new URL(path, url), options, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString()
        const json = response.headers['content-type'].includes('json') && JSON.parse(text)
        resolve({ status: response.statusCode, headers: response.headers, text, ...json })
      })
        .on('error', reject)
        .end(body)
    })
  return {
    ...command,
    url,
    send,
    read: (name, query) => send(`/api/${name}?${new URLSearchParams(query)}`),
    act: (name, given) => send(`/api/${name}`, { body: JSON.stringify(given) }),
  }
}

export const placed = (key, version = 1, item = 'pho') => ({
  event_id: `${key}/${version}`,
  type: 'placed',
  key,
  version,
  occurred_at: '2026-01-01T00:00:01.000Z',
  data: { user_id: 'user-1', restaurant_id: 'restaurant-4', menu_version: 1, item },
})

/** A job that parks early versions for an hour, and gives up on an order of soup at once. */
export const KITCHEN = `import { foldInto, inVersionOrder, job } from 'weir-streams'
import { BadRecord } from 'weir-streams/client'
import { orders, orderStatus } from '../schemas/topics.js'

export default job({
  name: '@@kitchen',
  from: { orders },
  run: ({ orders }) =>
    orders.pipe(
      inVersionOrder({ deadline: '1h' }),
      foldInto(orderStatus, (_, { key, value: { data, version, occurred_at } }) => {
        if (data.item.startsWith('soup')) throw new BadRecord('no recipe for ' + data.item)
        return { order_id: key, status: 'placed', version, restaurant_id: data.item, paid_cents: 0, updated_at: occurred_at }
      }),
    ),
})`
