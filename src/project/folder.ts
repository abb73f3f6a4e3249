import { existsSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import { WeirError } from '../base/errors.js'
import { variable } from '../base/variables.js'

/** Where `jobs`, `schemas` or the config file is loaded from: the current folder, or its compiled output. */
export function codePath(path: string): string {
  const compiled = variable('WEIR_COMPILED')
  if (compiled !== undefined && !existsSync(compiled)) {
    throw new WeirError(
      `WEIR_COMPILED names ${resolve(compiled)}, which does not exist. Compile the project, or unset it.`,
    )
  }
  return resolve(compiled ?? '.', relative('.', path))
}

/** A config that was left out of the compiled output still counts, or its brokers and TLS would be dropped. */
export function configFile(): string | undefined {
  const names = ['ts', 'mts', 'js', 'mjs', 'cjs'].map((extension) => `weir.config.${extension}`)
  return [...names.map(codePath), ...names.map((name) => resolve(name))].find((path) => existsSync(path))
}
