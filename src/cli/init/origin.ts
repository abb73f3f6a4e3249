import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, join, relative, resolve, sep } from 'node:path'

interface Lockfile {
  readonly packages?: Record<string, { readonly resolved?: string } | undefined>
}

/**
 * The dependency that gives `project` the package at `root`. It is never a version: the package is not on npm,
 * where a stranger could take its name.
 */
export function originOf(root: string, project: string): string {
  const local = (path: string): string => `file:${relative(project, path).replaceAll(sep, '/')}`
  const modules = dirname(root)
  const lockfile = join(modules, '.package-lock.json')
  if (!existsSync(lockfile)) return local(root)
  const { packages } = JSON.parse(readFileSync(lockfile, 'utf8')) as Lockfile
  const resolved = packages?.[`node_modules/${basename(root)}`]?.resolved
  if (resolved === undefined) return local(root)
  // package.json gets committed, and the URL may have held a token.
  if (!resolved.startsWith('file:')) return resolved.replace(/^((?:git\+)?https?:\/\/)[^/]*@/, '$1')
  const tarball = resolve(dirname(modules), resolved.slice('file:'.length))
  return local(existsSync(tarball) ? tarball : root)
}
