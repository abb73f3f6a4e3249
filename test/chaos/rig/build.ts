import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { mutate, type Mutation } from '../mutations.js'

const ROOT = fileURLToPath(new URL('../../..', import.meta.url))

/** Makes a project of the jobs here, on a copy of Weir as it is built. Returns the project's folder. */
export function makeProject(folder: string, mutation?: Mutation): string {
  const weir = join(folder, 'node_modules/weir-streams')
  cpSync(fileURLToPath(new URL('../project', import.meta.url)), folder, { recursive: true })
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  mkdirSync(weir, { recursive: true })
  for (const part of ['package.json', 'bin', 'dist'])
    cpSync(join(ROOT, part), join(weir, part), { recursive: true })
  symlinkSync(join(ROOT, 'node_modules'), join(weir, 'node_modules'))
  symlinkSync(join(ROOT, 'node_modules/rxjs'), join(folder, 'node_modules/rxjs'))
  for (const edit of mutation?.edits ?? []) {
    const file = join(weir, 'dist', edit.file)
    writeFileSync(file, mutate(readFileSync(file, 'utf8'), edit))
  }
  return folder
}
