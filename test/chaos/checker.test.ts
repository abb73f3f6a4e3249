import { readdirSync, readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { check } from './checker.js'
import { mutate, MUTATIONS } from './mutations.js'

const input = (topic, key, version, n, more = {}) => ({
  topic,
  key,
  version,
  n,
  row: '',
  row_version: 0,
  due: 0,
  ...more,
})
const stray = input('visits', 'stray', 1, 6, { row: 'nowhere', row_version: 1 })

function rightHistory() {
  return {
    inputs: [
      input('wide', 'a', 2, 2),
      input('narrow', 'a', 1, 1),
      input('rows', 'r', 1, 3),
      input('visits', 'v', 1, 4, { row: 'r', row_version: 1, due: 9 }),
      input('visits', 'v', 2, 5, { row: 'r', row_version: 1 }),
      stray,
    ],
    ordered: [1, 2].map((n) => ({ key: 'a', n, detail: `nonce${n}` })),
    joined: [4, 5].map((n) => ({ key: 'v', n, detail: '3' })),
    fired: [{ key: 'v', n: 4, detail: '' }],
    chains: [['a', { count: 2, digest: 33 }]],
    counts: [1, 2].map((n) => [`${n}`, { count: 1, digest: n }]),
    deadLetters: ['0', '1'].map((epoch) => ({ ...stray, epoch })),
    calls: [1, 2, 1].map((n, at) => ({ key: 'a', n, nonce: `nonce${n}`, idempotencyKey: `id${n}`, at })),
    invalidated: [1, 2],
    clockRanAhead: false,
    rewinds: [{ at: 2.5, lastInput: 2 }],
  }
}

describe('the checker', () => {
  it('accepts right results, with a repeated call and a dead letter that a rewind made again', () => {
    expect(check(rightHistory())).toEqual([])
  })

  it.each([
    ['lost: joined', (h) => h.joined.pop()],
    ['lost: fired', (h) => h.fired.pop()],
    ['lost: chains', (h) => h.chains.pop()],
    ['lost: effects', (h) => h.calls.splice(1, 1)],
    ['lost: invalidations', (h) => h.invalidated.pop()],
    ['lost: dead letters', (h) => (h.deadLetters = [])],
    ['repeated: ordered', (h) => h.ordered.push(h.ordered[0])],
    ['repeated: fired', (h) => h.fired.push(h.fired[0])],
    ['repeated: counts', (h) => h.counts[0][1].count++],
    ['repeated: dead letters', (h) => h.deadLetters.push(h.deadLetters[0])],
    ['reordered: ordered', (h) => h.ordered.reverse()],
    ['reordered: joined', (h) => h.joined.reverse()],
    ['reordered: effects', (h) => (h.calls[1].at = -1)],
    ['aborted-but-visible: joined', (h) => h.joined.push({ key: 'v', n: -4, detail: '3' })],
    ['uncommitted-effect: effects', (h) => (h.calls[2].nonce = 'of an aborted transaction')],
    ['wrong: idempotency keys', (h) => (h.calls[2].idempotencyKey = 'another')],
    ['wrong: joined rows', (h) => (h.joined[0].detail = '7')],
    ['wrong: chains', (h) => (h.chains[0][1].digest = 63)],
    ['wrong: chains, in two partitions', (h) => h.chains.push(['a', { count: 2, digest: 33 }])],
    ['wrong: dead letters', (h) => h.deadLetters.push({ ...h.inputs[3], epoch: '0' })],
  ])('reports %s', (expected, spoil) => {
    const history = rightHistory()
    spoil(history)
    expect(check(history).map(({ kind, text }) => `${kind}: ${text.split(':')[0]}`)).toEqual([expected])
  })

  it('shares no code with Weir', () => {
    const files = readdirSync(import.meta.dirname, { recursive: true }).filter((name) =>
      /(?<!test)\.ts$/.test(name),
    )
    expect(files).toContain('checker.ts')
    for (const name of files)
      expect(readFileSync(`${import.meta.dirname}/${name}`, 'utf8'), name).not.toMatch(
        /from '(weir-|.*\/(src|dist)\/)/,
      )
  })
})

describe('a mutation', () => {
  it.each(Object.keys(MUTATIONS))('of %s still applies to the build', (name) => {
    for (const edit of MUTATIONS[name].edits) {
      const source = readFileSync(new URL(`../../build/${edit.file}`, import.meta.url), 'utf8')
      expect(mutate(source, edit)).not.toBe(source)
    }
  })

  it('fails loudly when its text is gone', () => {
    expect(() => mutate('', MUTATIONS.fencing.edits[0])).toThrow(/no longer applies/)
  })
})
