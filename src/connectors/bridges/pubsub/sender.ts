import type { ClientConfig } from '@google-cloud/pubsub'
import { BadRecord, messageOf } from '../../../base/errors.js'
import { batched, ID_FIELD, SILENCE_MS, type Outgoing, type Send } from '../outbound.js'
import { CODE, codeOf, explain, importLibrary, KEY_ATTRIBUTE, openClient } from './client.js'

/** Pub/Sub's limits: a request of 10 MB, less what surrounds the data; and an ordering key or an attribute. */
const [MOST_DATA_BYTES, MOST_KEY_BYTES] = [10_000_000 - 4096, 1024]

/**
 * Uses the client's plain publisher. The effect already retries and keeps each key's order, so the one behind
 * `topic()` would only add a queue that stops a key after a failure.
 */
export function topicSender(config: ClientConfig | undefined, name: string, ordered: boolean): Send {
  let opening: ReturnType<typeof open> | undefined
  const open = async () => {
    const [{ v1 }, { pubsub, path }] = await Promise.all([
      importLibrary(),
      openClient(config, 'topics', name),
    ])
    return { path, publisher: new v1.PublisherClient(pubsub.options as never) }
  }
  const publish = async (batch: readonly Outgoing[]): Promise<void> => {
    const { path, publisher } = await (opening ??= open()).catch((error: unknown) => {
      opening = undefined
      throw error
    })
    const messages = batch.map(({ id, key, data }) => ({
      data: Buffer.from(data),
      attributes: { [ID_FIELD]: id, ...(!ordered && { [KEY_ATTRIBUTE]: key }) },
      orderingKey: ordered ? key : '',
    }))
    try {
      await publisher.publish(
        { topic: path, messages },
        { timeout: SILENCE_MS, retry: null, isBundling: false },
      )
    } catch (error) {
      if (codeOf(error) !== CODE.invalid) throw explain(name, error)
      throw new BadRecord(`Pub/Sub refused the message for ${name}: ${messageOf(error)}`)
    }
  }
  const together = batched(publish)
  return async (outgoing) => {
    checkSize('data', outgoing.data, MOST_DATA_BYTES)
    checkSize('key', outgoing.key, MOST_KEY_BYTES)
    // The messages of one request must share their ordering key.
    if (ordered) return publish([outgoing])
    return together(outgoing).catch((error: unknown) => {
      // One message that the topic's schema refuses fails its whole request.
      if (error instanceof BadRecord) return publish([outgoing])
      throw error
    })
  }
}

function checkSize(what: string, content: string | Buffer, most: number): void {
  const size = Buffer.byteLength(content)
  if (size > most) throw new BadRecord(`the ${what} has ${size} bytes, and Pub/Sub takes ${most}`)
}
