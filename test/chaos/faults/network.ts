import { setTimeout as sleep } from 'node:timers/promises'
import type { Random } from '../random.js'
import type { Api, Frame, Hook } from '../rig/proxy.js'
import type { Fault } from './scene.js'

const COMMITS: Partial<Record<Api, number>> = { EndTxn: 8, TxnOffsetCommit: 4, Produce: 5 }
const ANY = {
  ...COMMITS,
  Fetch: 3,
  Heartbeat: 1,
  OffsetFetch: 1,
  ListOffsets: 1,
  Metadata: 1,
  FindCoordinator: 1,
  InitProducerId: 2,
  JoinGroup: 1,
  SyncGroup: 1,
}
/** Some requests are rare. After this long, any part of a commit will do. */
const CHOOSY_MS = 2500
const WAIT_MS = 8000

type Act = (frame: Frame, random: Random) => Promise<boolean>

function onFrame(side: Frame['side'], act: Act, among = ANY as typeof COMMITS): Fault {
  return async ({ stage }, random) => {
    const wanted = random.weighted(among)
    const choosyUntil = Date.now() + CHOOSY_MS
    const matches = ({ api, side: its }: Frame) =>
      its === side && (api === wanted || (Date.now() > choosyUntil && api! in COMMITS && api! in among))
    const hit = await stage.services.proxy.trap(
      matches,
      (frame) => {
        stage.log('proxy', `has a ${frame.api} ${side} of ${frame.client}`)
        return act(frame, random)
      },
      WAIT_MS,
    )
    return hit && `${hit.api} of ${hit.client}`
  }
}

const delay: Act = (_, random) => sleep(random.between(100, 2500), true)

const cut: Act = async ({ bytes, from, to }, random) => {
  to.end(bytes.subarray(0, random.between(1, bytes.length - 1)))
  from.destroy()
  return false
}

const hangUp: Act = async ({ to }) => (to.destroy(), false)

export const NETWORK: Record<string, Fault> = {
  'delay-request': onFrame('request', delay),
  'delay-reply': onFrame('reply', delay),
  'cut-request': onFrame('request', cut),
  'cut-reply': onFrame('reply', cut),
  'drop-reply': onFrame('reply', hangUp),
  'drop-produce-reply': onFrame('reply', hangUp, { Produce: 1 }),

  /** The connection stays up, and says no more. */
  'swallow-reply': onFrame(
    'reply',
    async ({ from }) => (from.removeAllListeners('data').removeAllListeners('close').destroy(), false),
  ),

  /** The sender sees its connection fail and goes on. The request reaches the broker later all the same. */
  'late-request': onFrame('request', (frame, random) => (frame.from.destroy(), delay(frame, random))),

  'cut-all': async ({ stage }) => `${stage.services.proxy.cutAll()} connections`,

  /** From the start of a commit, nothing that a runner sends arrives until its tasks have new owners. */
  isolate: (scene, random) =>
    scene.inTurn('isolation', () =>
      scene.asOutage(async () => {
        const { proxy } = scene.stage.services
        const { name } = random.pick(scene.runners)
        const ms = scene.sessionMs + random.between(2000, 3500)
        const hit = await proxy.trap(
          ({ side, api, client }) => side === 'request' && api === 'TxnOffsetCommit' && client === name,
          () => {
            const over = sleep(ms, true)
            const hold: Hook = ({ side, client }) =>
              side === 'request' && client === name ? over : undefined
            proxy.hooks.add(hold)
            return over.finally(() => proxy.hooks.delete(hold))
          },
          WAIT_MS,
        )
        return hit && `${name} for ${ms} ms`
      }),
    ),
}
