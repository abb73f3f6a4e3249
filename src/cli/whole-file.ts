import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, lstatSync, renameSync, rmSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { messageOf, WeirError } from '../base/errors.js'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** Writes a file under another name, and gives it its own only when all of it is on disk. */
export async function writeWhole<T>(
  path: string,
  replace: boolean,
  fill: (write: (bytes: Buffer) => Promise<void>) => Promise<T>,
): Promise<T> {
  const partial = join(
    dirname(path),
    `.${basename(path).slice(0, 50)}.${randomBytes(4).toString('hex')}.partial`,
  )
  const attempt = async <R>(work: () => R | Promise<R>): Promise<R> => {
    try {
      return await work()
    } catch (error) {
      throw error instanceof WeirError ? error : new WeirError(`Cannot write ${path}: ${messageOf(error)}.`)
    }
  }
  const existing = await attempt(() => lstatSync(path, { throwIfNoEntry: false }))
  if (existing && !existing.isFile())
    throw new WeirError(`${path} is not a plain file. Name one, or leave out --out to use standard output.`)
  if (existing && !replace) throw taken(path)

  const file = await attempt(() => open(partial, 'wx', existing?.mode))
  const interrupted = (signal: NodeJS.Signals): void => {
    rmSync(partial, { force: true })
    process.kill(process.pid, signal)
  }
  for (const signal of SIGNALS) process.once(signal, interrupted)
  try {
    const result = await fill((bytes) => attempt(() => file.writeFile(bytes)))
    await attempt(async () => {
      await file.sync()
      await file.close()
      if (replace) renameSync(partial, path)
      else claim(partial, path)
    })
    return result
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupted)
    await file.close()
    rmSync(partial, { force: true })
  }
}

/** Unlike a rename, a link fails if the name has been taken meanwhile. Some file systems have no links. */
function claim(partial: string, path: string): void {
  try {
    linkSync(partial, path)
  } catch {
    if (existsSync(path)) throw taken(path)
    renameSync(partial, path)
  }
}

function taken(path: string): WeirError {
  return new WeirError(`${path} already exists. Choose another name, or pass --force to replace it.`)
}
