import { expect, test } from 'vitest'
import { checkRows } from '../../bench/check.js'
import { standing, standingsTable } from '../../bench/races/standings.js'

const rate = { label: 'Rate', unit: '/s', better: 'higher', goal: { times: 2 } }
const time = { label: 'Time', unit: ' s', better: 'lower', goal: { times: 2 } }
const cores = { label: 'CPU', unit: ' cores', better: 'lower', goal: { value: 1 } }

test.each([
  [rate, [30, 1, 20], [10], 2, true],
  [rate, [19], [10], 1.9, false],
  [time, [5], [10], 2, true],
  [time, [20], [10], 0.5, false],
  [rate, [20], [], null, null],
  [cores, [0.5], [], null, true],
  [cores, [1], [4], 4, false],
  [cores, [], [4], null, null],
])('$label of %j against %j is judged by its medians', (figure, weir, peer, ratio, met) => {
  expect(standing('row', figure, { weir, peer })).toMatchObject({ ratio, met })
})

test('a near miss is not rounded up to the goal', () => {
  expect(standingsTable([standing('row', rate, { weir: [1999], peer: [1000] })])).toMatch(
    /1\.99x +\| 2x +\| no/,
  )
})

const a = ['a', { n: 1 }]
test.each([
  [[], 'a is missing'],
  [[a, a], 'a is there twice'],
  [[['a', { n: 2 }]], 'a is { n: 2 }, not { n: 1 }'],
  [[a, ['b', {}]], 'b should not exist'],
])('the output %j voids a run', async (found, problem) => {
  await expect(checkRows('out', found, [a])).rejects.toThrow(problem)
})
