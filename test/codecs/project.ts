import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { makeProject, ROOT } from '../support/project.js'

/** A project with only these files, in which zod is installed. */
export function bareProject(files, options = {}) {
  const project = makeProject(options)
  for (const folder of ['schemas', 'jobs']) rmSync(join(project.dir, folder), { recursive: true })
  symlinkSync(join(ROOT, 'node_modules/zod'), join(project.dir, 'node_modules/zod'))
  for (const [path, text] of Object.entries(files)) project.write(path, text)
  return project
}
