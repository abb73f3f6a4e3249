import { createHash } from 'node:crypto'
import * as fc from 'fast-check'
import { testJob } from 'weir-streams/testing'

/** An arbitrary for `disturbed`'s third argument. It shrinks better than a seed. */
export const choices = fc.iterator(fc.nat(59), { minLength: Infinity })

/**
 * Runs a job under random barriers, restarts (also in the middle of work) and misaligned partitions, and returns
 * its test once it has nothing left to do.
 *
 * Each step is `[input, value, sendOptions?]`, or a duration to advance by. `chance` is a seed or a value of
 * `choices`. A key keeps its order within a topic, unless `scatter` puts each record in any partition.
 * `restarts: false` leaves those out. Other options go to `testJob`.
 */
export async function disturbed(job, steps, chance, { scatter = false, restarts = true, ...options } = {}) {
  let drawn = 0
  const choose = (count) =>
    (typeof chance === 'number' ? hash(`${chance}/${drawn++}`) : chance.next().value) % count
  const inputPartitions = Object.fromEntries(Object.values(job.from).map(({ name }) => [name, 1 + choose(5)]))
  const t = await testJob(job, { partitions: 1 + choose(4), inputPartitions, ...options })
  const { simulation } = t
  const salt = choose(60)
  const work = async () => {
    while (choose(2) === 1) {
      simulation.step()
      if (choose(2) === 1) await Promise.resolve()
      if (restarts && choose(6) === 5) simulation.restart()
    }
  }

  simulation.stride = () => 1 + choose(3)
  for (const step of steps) {
    if (typeof step === 'string') {
      await t.advance(step)
    } else {
      const [input, value, sendOptions] = step
      const key = sendOptions?.key ?? value[input.fields.key]
      const { partitions } = simulation.log.topics.get(input.name)
      const partition = scatter ? choose(partitions) : hash(`${salt}/${key}`) % partitions
      t.enqueue(input, value, { partition, ...sendOptions })
    }
    await work()
  }
  await simulation.settle()
  return t
}

const hash = (text) => createHash('sha1').update(text).digest().readUInt32BE()
