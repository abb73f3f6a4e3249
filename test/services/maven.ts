import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { run } from './processes.js'

const cache = fileURLToPath(new URL('../../.cache/', import.meta.url))

export interface Artifact {
  /** `group:artifact:version`, optionally followed by `:type:classifier`. */
  id: string
  /** Dependencies to leave out, as `group:artifact`; either may be `*`. */
  without?: string[]
}

/**
 * A folder in .cache/ that `fill` builds once for each `recipe`. It appears by a rename, so it is
 * whole or absent, even if two processes build it at once.
 */
export async function cached(name: string, recipe: string, fill: (folder: string) => Promise<unknown>) {
  const folder = join(cache, `${name}-${createHash('sha256').update(recipe).digest('hex').slice(0, 8)}`)
  if (existsSync(folder)) return folder
  await mkdir(cache, { recursive: true })
  const draft = await mkdtemp(`${folder}.draft-`)
  try {
    await fill(draft)
    await rename(draft, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error
    })
    return folder
  } finally {
    await rm(draft, { recursive: true, force: true })
  }
}

/** A folder that holds these artifacts and their dependencies, after `prepare` has run in it. */
export function fetchArtifacts(
  name: string,
  artifacts: Artifact[],
  prepare?: (folder: string) => Promise<unknown>,
): Promise<string> {
  const pom = pomFor(artifacts)
  return cached(name, pom, async (folder) => {
    console.error(`Fetching ${name} with Maven into .cache/`)
    await writeFile(join(folder, 'pom.xml'), pom)
    // Maven 3 does not lock its local repository against other processes, so each fetch has its own.
    const repository = join(folder, 'repository')
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies'
    await run('mvn', ['-B', '-q', `-Dmaven.repo.local=${repository}`, '-DoutputDirectory=.', goal], {
      cwd: folder,
    })
    await rm(repository, { recursive: true })
    await prepare?.(folder)
  })
}

function pomFor(artifacts: Artifact[]): string {
  const dependencies = artifacts.map(({ id, without = [] }) => {
    const exclusions = without.map((other) => `<exclusion>${coordinates(other)}</exclusion>`)
    return `<dependency>${coordinates(id)}<exclusions>${exclusions.join('')}</exclusions></dependency>`
  })
  return `<project>
    <modelVersion>4.0.0</modelVersion>${coordinates('weir:services:1')}<packaging>pom</packaging>
    <dependencies>${dependencies.join('\n')}</dependencies>
  </project>`
}

function coordinates(id: string): string {
  const tags = ['groupId', 'artifactId', 'version', 'type', 'classifier']
  return id
    .split(':')
    .map((value, i) => `<${tags[i]}>${value}</${tags[i]}>`)
    .join('')
}
