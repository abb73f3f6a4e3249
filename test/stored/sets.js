// A set is what one release left in `.weir/` after running one of the projects beside this file.
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib'

const HERE = fileURLToPath(new URL('.', import.meta.url))
export const SETS = join(HERE, 'sets')
/** When every set was written, by its own clock. So its timers are due wherever the tests run. */
export const THEN = Date.UTC(2020, 0, 1)

export const event = (key, text, version = 1, at = THEN) => ({
  event_id: `${key}/${text}`,
  key,
  version,
  text,
  at,
})
export const plain = (key, text) => ({ event_id: `${key}/${text}`, key, text })

export function copyProject(project, dir) {
  cpSync(join(HERE, project), dir, { recursive: true })
}

const filesIn = (dir) =>
  readdirSync(dir, { recursive: true }).filter((name) => statSync(join(dir, name)).isFile())

function convert(from, to, rename, change) {
  for (const name of filesIn(from).filter((name) => !/lock(\.mdb)?$/.test(name))) {
    const target = join(to, rename(name))
    mkdirSync(dirname(target), { recursive: true })
    writeFileSync(target, change(readFileSync(join(from, name))))
  }
}

export const packFiles = (data, set) =>
  convert(data, join(set, 'files'), (name) => `${name}.br`, brotliCompressSync)
export const unpackFiles = (set, data) =>
  convert(join(set, 'files'), data, (name) => name.slice(0, -3), brotliDecompressSync)

/** Every record in a data folder, as the modules in `build` read it. Keys, values and headers are base64. */
export async function recordsIn(data, build) {
  const { openEmbeddedEngine } = await import(join(build, 'engines/embedded/index.js'))
  const { rangesOf, scan } = await import(join(build, 'ports/scan.js'))
  const { Store } = await import(join(build, 'engines/embedded/store.js'))
  const store = new Store(join(data, 'embedded'))
  const topics = Array.from(store.range(['topic', ''], ['topic', '\uffff']), ({ key }) => key[1])
  await store.close()
  const engine = openEmbeddedEngine(join(data, 'embedded'))
  const text = (bytes) => bytes?.toString('base64') ?? null
  const records = []
  for (const info of (await engine.describeTopics(topics)).values()) {
    for (const range of await rangesOf(engine, info)) {
      await scan(engine, range, (at) => {
        const { key, value, headers, timestamp } = at.record()
        const place = { topic: info.name, partition: range.partition, offset: at.offset, timestamp }
        const named = headers.map(([name, bytes]) => [name, text(bytes)])
        records.push({ ...place, key: text(key), value: text(value), headers: named })
      })
    }
  }
  await engine.close()
  return records
}
