import { open } from 'node:fs/promises'
import { parseJson } from '../avro/codec.js'
import { BadRecord, messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { JsonItems } from '../client/json-items.js'
import { jsonToRecord } from '../client/json-records.js'
import { ownedTable } from '../client/owners.js'
import { Publication } from '../client/publication.js'
import { loadProject } from '../project/project.js'
import { print, printable } from './output.js'
import { withServices } from './with-services.js'

const PROBLEMS_SHOWN = 20
const LONGEST_PROBLEM = 500

export async function publish(
  topic: string,
  file: string | undefined,
  options: { json?: boolean; createTopics?: boolean },
): Promise<void> {
  const project = await loadProject()
  const channel = project.channel(topic)
  const owner = project.ownerOf(channel)
  if (owner !== undefined) throw ownedTable(channel, `the job ${owner}`)
  const input = await openInput(file)
  await withServices(project.settings, async (services) => {
    const publication = await Publication.open(services, channel, options.createTopics ?? false)
    try {
      const toRecord = jsonToRecord(channel, services.codecs.of(channel))
      await check(input, (text, line) => publication.add(toRecord(parseJson(text)), line))
      const published = await interruptible((signal) => publication.send(signal))
      const summary = `Published ${records(published)} to ${topic}.`
      await print([options.json ? JSON.stringify({ topic, published }) : summary])
    } finally {
      publication.close()
    }
  }).finally(() => input.stream.destroy())
}

interface Input {
  readonly name: string
  readonly stream: AsyncIterable<Buffer> & { destroy(): void }
}

async function openInput(file: string | undefined): Promise<Input> {
  if (file === undefined || file === '-') {
    if (process.stdin.isTTY) log.info('Reading JSON Lines from the keyboard. End them with Ctrl-D.')
    return { name: 'standard input', stream: process.stdin }
  }
  try {
    return { name: file, stream: (await open(file)).createReadStream() }
  } catch (error) {
    throw unreadable(file, error)
  }
}

async function* textOf({ name, stream }: Input): AsyncGenerator<string> {
  const utf8 = new TextDecoder('utf-8', { fatal: true })
  try {
    for await (const bytes of stream) yield utf8.decode(bytes, { stream: true })
    yield utf8.decode()
  } catch (error) {
    throw unreadable(name, error)
  }
}

function unreadable(name: string, error: unknown): WeirError {
  const isEncoding = (error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA'
  return new WeirError(
    `Cannot read ${name}: ${isEncoding ? 'it is not UTF-8 text. Save it as UTF-8' : messageOf(error)}.`,
  )
}

/** Shows `take` every item of the input, and then throws if it refused any. */
async function check(input: Input, take: (text: string, line: number) => void): Promise<void> {
  let bad = 0
  const items = new JsonItems((text, line) => {
    try {
      take(text, line)
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error
      if (++bad <= PROBLEMS_SHOWN)
        log.error(printable(`${input.name}, line ${line}: ${error.message.slice(0, LONGEST_PROBLEM)}`))
    }
  })
  try {
    for await (const text of textOf(input)) items.push(text)
    items.end()
  } catch (error) {
    throw error instanceof WeirError ? new WeirError(`${error.message} Nothing was published.`) : error
  }
  if (bad === 0) return
  const shown = bad > PROBLEMS_SHOWN ? ` (the first ${PROBLEMS_SHOWN} are above)` : ''
  throw new WeirError(`${records(bad)} ${bad === 1 ? 'is' : 'are'} bad${shown}. Nothing was published.`)
}

/** The first Ctrl-C lets the work stop where it can say what it has done. A second one ends the process. */
async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interruption = new AbortController()
  const abort = (): void => interruption.abort()
  process.once('SIGINT', abort).once('SIGTERM', abort)
  try {
    return await work(interruption.signal)
  } finally {
    process.off('SIGINT', abort).off('SIGTERM', abort)
  }
}

function records(count: number): string {
  return `${count} record${count === 1 ? '' : 's'}`
}
