import type { ClientConfig, PubSub } from '@google-cloud/pubsub'
import { Fatal, messageOf, Outage, WeirError } from '../../../base/errors.js'

/** Carries the key of a message that has no ordering key. */
export const KEY_ATTRIBUTE = 'weir-key'

/** gRPC's status codes. */
export const CODE = { invalid: 3, notFound: 5, denied: 7, precondition: 9, unauthenticated: 16 } as const

const ADVICE: Record<number, string> = {
  [CODE.invalid]: 'Check its name.',
  [CODE.notFound]: 'Check its name and the project, or create it.',
  [CODE.denied]: 'Give the account the role Pub/Sub Subscriber or Pub/Sub Publisher on it.',
  [CODE.precondition]: 'Check its state and settings.',
  [CODE.unauthenticated]: 'Check GOOGLE_APPLICATION_CREDENTIALS.',
}

export function importLibrary() {
  return import('@google-cloud/pubsub').catch((error: NodeJS.ErrnoException) => {
    if (!error.code?.endsWith('MODULE_NOT_FOUND')) throw error
    throw new Fatal(
      "Pub/Sub needs Google's client, which is not installed. Run: npm install @google-cloud/pubsub",
    )
  })
}

/** A client that has its credentials, and the full name of a topic or subscription. */
export async function openClient(
  config: ClientConfig | undefined,
  kind: 'topics' | 'subscriptions',
  name: string,
): Promise<{ pubsub: PubSub; path: string }> {
  const { PubSub } = await importLibrary()
  const project = /^projects\/([^/]+)\//.exec(name)?.[1]
  const pubsub = new PubSub({ ...(project && { projectId: project }), ...config })
  try {
    // Left to a first call, missing credentials would be a rejection that nothing can catch.
    if (!pubsub.isEmulator) await pubsub.auth.getClient()
    await pubsub.getClientConfig()
    if (!pubsub.projectId) throw new Error('no project is named')
  } catch (error) {
    // A parser's message would quote the file of credentials.
    const reason = error instanceof SyntaxError ? 'the credentials are not JSON' : messageOf(error)
    throw new Fatal(
      `Pub/Sub cannot be used: ${reason}. Set GOOGLE_APPLICATION_CREDENTIALS and GOOGLE_CLOUD_PROJECT, or pass client.`,
    )
  }
  return { pubsub, path: project ? name : `projects/${pubsub.projectId}/${kind}/${name}` }
}

export function codeOf(error: unknown): number | undefined {
  return (error as { code?: number }).code
}

export function explain(name: string, error: unknown): WeirError {
  const advice = ADVICE[codeOf(error) ?? -1]
  if (advice) return new WeirError(`Pub/Sub refused ${name}: ${messageOf(error)}. ${advice}`)
  return new Outage(`Pub/Sub does not serve ${name} now: ${messageOf(error)}`)
}
