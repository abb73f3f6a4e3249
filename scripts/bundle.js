// Makes the package's dist/ of the compiled modules in build/. Each thread loads Weir for itself, so the
// modules are joined into a few CommonJS files, which Node loads far sooner.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { rolldown } from 'rolldown'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
/** Each is started as a process or a thread. */
const PROGRAMS = ['cli/main.js', 'cli/watch/child.js', 'console/backend/main.js', 'runner/worker-main.js']
/** A module goes into the chunk of the first stage that imports it. The rest are split by who imports them. */
const STAGES = {
  // Small, as no thread starts before this has loaded.
  launch: ['cli/main.js', 'cli/run.js', 'project/known-variables.js'],
  core: ['index.js', 'runner/worker-main.js'],
  kafka: ['engines/kafka/index.js', 'engines/confluent/registry.js'],
}
/** Modules that need these get chunks of their own, so that whoever has no use for them does not load them. */
const LIBRARIES = ['commander', 'lmdb', 'rxjs']

const compiled = (file) => join(ROOT, 'build', file)

/** `plugins` may alter the modules on their way. */
export async function bundle(target, plugins = []) {
  const files = [
    ...(await chunks(plugins)),
    ...filesIn(compiled(''), /\.d\.ts$|^console.page.*\.js$/),
    ...filesIn(join(ROOT, 'src'), /^console.static./),
    ['package.json', '{ "type": "commonjs" }\n'],
  ]
  for (const [name, text] of files) {
    const file = join(target, name)
    // A running command may be reading it.
    if (existsSync(file) && readFileSync(file, 'utf8') === text) continue
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text)
  }
}

function filesIn(folder, pattern) {
  return readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => [name, readFileSync(join(folder, name), 'utf8')])
}

async function chunks(plugins) {
  const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  const entries = Object.values(exports).flatMap((entry) => entry.default?.replace('./dist/', '') ?? [])
  const build = await rolldown({
    input: Object.fromEntries([...entries, ...PROGRAMS].map((file) => [file, compiled(file)])),
    cwd: ROOT,
    platform: 'node',
    external: (id, importer, resolved) => Boolean(importer) && !resolved && !id.startsWith('.'),
    checks: { ineffectiveDynamicImport: false },
    preserveEntrySignatures: 'allow-extension',
    plugins,
  })
  const { output } = await build.generate({
    format: 'cjs',
    strict: true,
    dynamicImportInCjs: false,
    entryFileNames: '[name]',
    chunkFileNames: 'chunks/[name].js',
    codeSplitting: {
      includeDependenciesRecursively: false,
      groups: [{ name: chunkNamer(), debugName: 'stages' }],
    },
  })
  await build.close()
  return output.map(({ fileName, code }) => [fileName, code])
}

function chunkNamer() {
  let stages
  return (id, graph) => {
    const reach = (ids) => {
      const found = new Set(ids)
      for (const one of found) for (const next of graph.getModuleInfo(one)?.importedIds ?? []) found.add(next)
      return found
    }
    stages ??= Object.entries(STAGES).map(([name, files]) => [name, reach(files.map(compiled))])
    const [stage] = stages.find(([, modules]) => modules.has(id)) ?? []
    if (!stage || graph.getModuleInfo(id).isEntry) return null
    const needs = reach([id])
    return [stage, ...LIBRARIES.filter((library) => needs.has(library))].join('-')
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await bundle(join(ROOT, 'dist'))
