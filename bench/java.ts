import { readdir, readFile } from 'node:fs/promises'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { KAFKA_VERSION, QUIET_LOG } from '../test/services/kafka.js'
import { cached, fetchArtifacts } from '../test/services/maven.js'
import { run } from '../test/services/processes.js'

const sourceFolder = fileURLToPath(new URL('java/', import.meta.url))
let classPath: Promise<string> | undefined

/** The arguments of `java` that run a class of bench/java/, which is compiled if it has changed. */
export async function javaArguments(mainClass: string, args: string[], jvm: string[] = []) {
  return [...jvm, QUIET_LOG, '-cp', await (classPath ??= compile()), mainClass, ...args]
}

async function compile(): Promise<string> {
  const libraries = await fetchArtifacts(`kafka-streams-${KAFKA_VERSION}`, [
    { id: `org.apache.kafka:kafka-streams:${KAFKA_VERSION}` },
    { id: 'org.apache.avro:avro:1.12.2' },
    { id: 'org.slf4j:slf4j-api:2.0.20' },
    { id: 'org.slf4j:slf4j-simple:2.0.20' },
  ])
  const jars = join(libraries, '*')
  const files = (await readdir(sourceFolder)).map((name) => join(sourceFolder, name))
  const sources = await Promise.all(files.map((file) => readFile(file, 'utf8')))
  const classes = await cached('bench', [jars, ...sources].join(), (folder) =>
    run('javac', ['--release', '25', '-cp', jars, '-d', folder, ...files]),
  )
  return [classes, jars].join(delimiter)
}
