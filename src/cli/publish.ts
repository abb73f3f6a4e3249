import { open } from 'node:fs/promises'
import { ByteStream } from '../avro/byte-stream.js'
import { BadRecord, messageOf, Pending, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { itemsOf, type Item } from '../client/input-items.js'
import { ownedTable } from '../client/owners.js'
import { Publication } from '../client/publication.js'
import type { Channel } from '../declarations/topic.js'
import { loadProject } from '../project/project.js'
import { specOf, type Services } from '../project/services.js'
import { print, printable } from './output.js'
import { withServices } from './with-services.js'

const PROBLEMS_SHOWN = 20
const LONGEST_PROBLEM = 500

export interface PublishOptions {
  readonly json?: boolean
  readonly createTopics?: boolean
  readonly timestamps?: 'keep' | 'now'
}

export async function publish(
  topic: string,
  file: string | undefined,
  options: PublishOptions,
): Promise<void> {
  const { createTopics = false, timestamps } = options
  const project = await loadProject()
  const channel = project.channel(topic)
  const owner = project.ownerOf(channel)
  if (owner !== undefined) throw ownedTable(channel, `the job ${owner}`)
  const input = await openInput(file)
  await withServices(project.settings, async (services) => {
    let publication: Publication | undefined
    // Not before the first record, which shows whether a new topic is for an archive.
    const opened = async (isArchive: boolean): Promise<Publication> => {
      if (isArchive && createTopics && timestamps !== 'now') await createLasting(services, channel)
      return (publication = await Publication.open(services, channel, createTopics))
    }
    try {
      const items = itemsOf(new ByteStream(bytesOf(input)), channel, services.codecs.of(channel))
      await check(input, items, (item) => {
        const given = item.read()
        if (!publication) throw new Pending(opened('offset' in given))
        publication.add(
          timestamps === 'now' ? { ...given, timestamp: Date.now() } : given,
          item.unit === 'line' ? item.number : undefined,
        )
      })
      const ready = publication ?? (await opened(false))
      if (timestamps === undefined) checkRetention(ready)
      const published = await interruptible((signal) => ready.send(signal))
      const summary = `Published ${records(published)} to ${topic}.`
      await print([options.json ? JSON.stringify({ topic, published }) : summary])
    } finally {
      publication?.close()
    }
  }).finally(() => input.stream.destroy())
}

async function createLasting({ engine, embedded }: Services, channel: Channel): Promise<void> {
  const { name, kind } = channel
  if (embedded || kind === 'table' || (await engine.describeTopics([name])).has(name)) return
  await engine.createTopics([
    { ...specOf(channel), config: { 'retention.ms': '-1', 'retention.bytes': '-1' } },
  ])
  log.info(`Created ${name} with no limit on retention, so that Kafka keeps old records.`)
}

/** Retention counts from a record's timestamp, and not from when it was published. */
function checkRetention({ topic, oldest }: Publication): void {
  if (Date.now() - oldest <= topic.retentionMs / 2) return
  throw new WeirError(
    `The oldest record is from ${new Date(oldest).toISOString()}, and ${topic.name} deletes records by their ` +
      'timestamps, so Kafka would delete it early or at once. Set its retention.ms to -1, pass ' +
      '--timestamps keep to accept that, or pass --timestamps now to stamp the records anew. ' +
      'Nothing was published.',
  )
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

async function* bytesOf({ name, stream }: Input): AsyncGenerator<Buffer> {
  try {
    yield* stream
  } catch (error) {
    throw unreadable(name, error)
  }
}

function unreadable(name: string, error: unknown): WeirError {
  return new WeirError(printable(`Cannot read ${name}: ${messageOf(error).slice(0, LONGEST_PROBLEM)}.`))
}

/** Shows `take` every item of the input, and then throws if it refused any. */
async function check(
  input: Input,
  runs: AsyncIterable<Iterable<Item>>,
  take: (item: Item) => void,
): Promise<void> {
  let bad = 0
  /** Returns what to wait for before another try, if anything. */
  const attempt = (item: Item): Promise<unknown> | undefined => {
    try {
      take(item)
    } catch (error) {
      if (error instanceof Pending) return error.ready
      if (!(error instanceof BadRecord)) throw error
      if (++bad <= PROBLEMS_SHOWN)
        log.error(
          printable(`${input.name}, ${item.unit} ${item.number}: ${error.message.slice(0, LONGEST_PROBLEM)}`),
        )
    }
    return undefined
  }
  try {
    for await (const items of runs) {
      for (const item of items) for (let ready; (ready = attempt(item));) await ready
    }
  } catch (error) {
    if (!(error instanceof WeirError)) throw error
    const { message } = error instanceof BadRecord ? unreadable(input.name, error) : error
    throw new WeirError(`${message} Nothing was published.`)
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
