import { expect, vi } from 'vitest'
import { orderEvents, seeded, valuesOn } from '../../scripts/orders.js'

export const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 100 })
export const ordersOf = (count) => valuesOn('orders', orderEvents(count, seeded(1)))

/** A file with a job that reads `orders` through these operators. */
export const jobFile = (name, operators, { options = '', top = '' } = {}) => ({
  [`jobs/${name}.ts`]: `import { effect, enrich, job } from 'weir-streams'
import { orders } from '../schemas/topics.js'
import { tap } from 'rxjs'
import { existsSync } from 'node:fs'
export default job({ name: '@@${name}', from: { orders }, ${options} run: ({ orders }) => orders.pipe(${operators}) })
${top}`,
})

/** Starts a runner on a free port. */
export async function serving(project, args = [], options = {}) {
  const runner = project.start(['run', '--create-topics', '--port', '0', ...args], options)
  const url = await until(() => {
    expect(runner.output.stderr).toContain('serving /metrics')
    return /readyz on (http:\/\/127\.0\.0\.1:\d+)/.exec(runner.output.stderr)[1]
  })
  const get = async (path) => {
    const response = await fetch(url + path)
    return { status: response.status, body: await response.text() }
  }
  /** The sum of a job's series of this name that have `label`, or undefined if there is none. */
  const metric = async (name, job, label = '') =>
    (await get('/metrics')).body
      .split('\n')
      .filter((line) => line.startsWith(`${name}{weir_job="${project.name(job)}"`) && line.includes(label))
      .reduce((sum, line) => (sum ?? 0) + Number(line.split(' ').at(-1)), undefined)
  return { ...runner, url, get, metric }
}
