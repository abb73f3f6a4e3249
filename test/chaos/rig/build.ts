import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { bundle } from '../../../scripts/bundle.js'
import { mutate, type Mutation } from '../mutations.js'

const ROOT = fileURLToPath(new URL('../../..', import.meta.url))

/** Makes a project of the jobs here, on a copy of Weir as it is built. Returns the project's folder. */
export async function makeProject(folder: string, mutation?: Mutation): Promise<string> {
  const weir = join(folder, 'node_modules/weir-streams')
  cpSync(fileURLToPath(new URL('../project', import.meta.url)), folder, { recursive: true })
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  mkdirSync(weir, { recursive: true })
  for (const part of ['package.json', 'bin']) cpSync(join(ROOT, part), join(weir, part), { recursive: true })
  symlinkSync(join(ROOT, 'node_modules'), join(weir, 'node_modules'))
  symlinkSync(join(ROOT, 'node_modules/rxjs'), join(folder, 'node_modules/rxjs'))
  const edited = (code: string, id: string): string =>
    (mutation?.edits ?? []).filter(({ file }) => id === join(ROOT, 'build', file)).reduce(mutate, code)
  await bundle(join(weir, 'dist'), [{ name: 'mutation', transform: edited }])
  return folder
}
