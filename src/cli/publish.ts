import { ByteStream } from '../avro/byte-stream.js'
import { BadRecord, Pending, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { itemsOf, type Item } from '../client/input-items.js'
import { ownedTable } from '../client/owners.js'
import { NOTHING_PUBLISHED, Publication, Unfinished } from '../client/publication.js'
import type { Channel } from '../declarations/topic.js'
import { loadProject } from '../project/project.js'
import { specOf, type Services } from '../project/services.js'
import { InputFile, LONGEST_PROBLEM, unreadable } from './input-file.js'
import { interruptible } from './interruption.js'
import { counted, print, printable } from './output.js'
import { withServices } from './with-services.js'

const PROBLEMS_SHOWN = 20
const PROGRESS_MS = 2000

export interface PublishOptions {
  readonly json?: boolean
  readonly createTopics?: boolean
  readonly encoding?: string
  readonly timestamps?: 'keep' | 'now'
}

export async function publish(
  topic: string,
  file: string | undefined,
  options: PublishOptions,
): Promise<void> {
  const project = await loadProject()
  const channel = project.channel(topic)
  const owner = project.ownerOf(channel)
  if (owner !== undefined) throw ownedTable(channel, `the job ${owner}`)
  const upload = new Upload(await InputFile.open(file), channel, options)
  const progress = setInterval(() => upload.showProgress(), PROGRESS_MS)
  try {
    await interruptible(
      (signal) => withServices(project.settings, (services) => upload.run(services, signal)),
      () => upload.outcome(),
    )
    const { published } = upload
    const summary = `Published ${counted(published, 'record')} to ${topic}.`
    await print([options.json ? JSON.stringify({ topic, published }) : summary])
  } catch (error) {
    if (error instanceof Unfinished || !(error instanceof WeirError)) throw error
    throw new WeirError(`${error.message} ${upload.outcome()}`)
  } finally {
    clearInterval(progress)
    upload.close()
  }
}

/** Checks the whole input, and only then sends it. */
class Upload {
  private publication: Publication | undefined
  private checked = 0
  private sending = false

  constructor(
    private readonly input: InputFile,
    private readonly channel: Channel,
    private readonly options: PublishOptions,
  ) {}

  async run(services: Services, signal: AbortSignal): Promise<void> {
    const { input, channel } = this
    const { timestamps, encoding } = this.options
    const items = itemsOf(new ByteStream(input.bytes(signal)), channel, services.codecs.of(channel), encoding)
    await check(input.name, items, (item) => {
      const given = item.read()
      // Not before the first record, which shows whether a new topic is for an archive.
      if (!this.publication) throw new Pending(this.open(services, 'offset' in given))
      this.publication.add(timestamps === 'now' ? { ...given, timestamp: Date.now() } : given, item.line)
      this.checked++
    })
    const publication = this.publication ?? (await this.open(services, false))
    if (timestamps === undefined) checkRetention(publication)
    this.sending = true
    await publication.send(signal)
  }

  get published(): number {
    return this.publication?.published ?? 0
  }

  showProgress(): void {
    const { input, checked } = this
    if (this.sending) return log.info(`Sent ${this.published} of ${counted(checked, 'record')}.`)
    if (checked === 0 || (input.percent === undefined && process.stdin.isTTY)) return
    log.info(
      `Checked ${counted(checked, 'record')}${input.percent === undefined ? '' : ` (${input.percent}%)`}.`,
    )
  }

  outcome(): string {
    return this.publication?.outcome() ?? NOTHING_PUBLISHED
  }

  close(): void {
    this.publication?.close()
    this.input.close()
  }

  private async open(services: Services, isArchive: boolean): Promise<Publication> {
    const { createTopics = false, timestamps } = this.options
    if (isArchive && createTopics && timestamps !== 'now') await createLasting(services, this.channel)
    return (this.publication = await Publication.open(services, this.channel, createTopics))
  }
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
      '--timestamps keep to accept that, or pass --timestamps now to stamp the records anew.',
  )
}

/** Shows `take` every item of the input, and then throws if it refused any. */
async function check(
  name: string,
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
        log.error(printable(`${name}, ${placeOf(item)}: ${error.message.slice(0, LONGEST_PROBLEM)}`))
    }
    return undefined
  }
  try {
    for await (const items of runs) {
      for (const item of items) for (let ready; (ready = attempt(item));) await ready
    }
  } catch (error) {
    throw error instanceof BadRecord ? unreadable(name, error) : error
  }
  if (bad === 0) return
  const shown = bad > PROBLEMS_SHOWN ? ` (the first ${PROBLEMS_SHOWN} are above)` : ''
  throw new WeirError(`${counted(bad, 'record')} ${bad === 1 ? 'is' : 'are'} bad${shown}.`)
}

function placeOf({ line, number, sharesLine }: Item): string {
  if (line === undefined) return `record ${number}`
  return sharesLine ? `line ${line} (item ${number})` : `line ${line}`
}
