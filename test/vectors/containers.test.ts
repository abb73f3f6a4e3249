import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { makeProject } from '../support/project.js'

const DATA = resolve('../shared/vectors/apache-avro/data')
const readings = readFileSync(`${DATA}/weather.json`, 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))

const weatherProject = () =>
  makeProject({
    files: {
      'schemas/Weather.avsc': JSON.stringify({
        type: 'record',
        name: 'Weather',
        fields: [
          { name: 'temp', type: 'long' },
          { name: 'unit', type: 'string', default: 'C' },
          { name: 'station', type: 'string' },
          { name: 'time', type: 'long' },
        ],
      }),
      'schemas/weather.ts': `
        import { topic } from 'weir-streams'
        import { Weather } from './index.js'
        export const weather = topic('weather', Weather, { key: 'station', partitions: 1 })`,
    },
  })

test.each(['weather', 'weather-deflate', 'weather-snappy'])(
  "publishes Apache's %s.avro through the topic's schema",
  async (file) => {
    const { ok } = weatherProject()
    await ok(['publish', 'weather', `${DATA}/${file}.avro`])
    const { lines } = await ok(['read', 'weather', '--json'])
    expect(lines.map(({ key, value }) => [key, value])).toEqual(
      readings.map((value) => [value.station, { ...value, unit: 'C' }]),
    )
  },
)

test('publishes nothing of a file with a wrong checksum, or of another schema', async () => {
  const { weir, ok } = weatherProject()
  const input = readFileSync(`${DATA}/weather-snappy.avro`)
  input[input.length - 17] ^= 1
  expect((await weir(['publish', 'weather'], { input })).stderr).toContain(
    'checksum is wrong. Nothing was published.',
  )
  expect((await weir(['publish', 'orders', `${DATA}/weather.avro`])).stderr).toContain(
    "does not fit the topic's",
  )
  expect((await ok(['read', 'weather'])).stdout).toBe('')
})
