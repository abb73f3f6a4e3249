import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { run } from '../../services/processes.js'
import type { Random } from '../random.js'
import type { Runner } from '../rig/runner.js'
import type { Fault, Scene } from './scene.js'

const JUMPS_MS = [2000, 20_000, 600_000, 3 * 3_600_000]

function onRunner(act: (runner: Runner, random: Random, scene: Scene) => Promise<string | undefined>): Fault {
  return (scene, random) => {
    const runner = random.pick(scene.runners)
    return scene.inTurn(runner, async () => {
      // Most faults wait for a runner that is starting, as they would otherwise hit nothing.
      if (!random.oneIn(5)) await runner.untilJoined()
      scene.stage.log('fault', `has ${runner.name}`)
      const what = await act(runner, random, scene)
      return what && `${runner.name} ${what}`
    })
  }
}

/** Two times in three, `act` comes in the middle of one of the runner's transactions. */
async function atSomePoint(
  { stage }: Scene,
  runner: Runner,
  random: Random,
  act: () => unknown,
): Promise<string> {
  const wanted = random.pick(['Produce', 'EndTxn', undefined])
  const passes = random.oneIn(2)
  const hit =
    wanted &&
    (await stage.services.proxy.trap(
      ({ side, api, client }) => side === 'request' && api === wanted && client === runner.name,
      async () => (await act(), passes || runner.pid !== undefined),
      1500,
    ))
  if (!hit) await act()
  return hit ? `at ${wanted}` : 'at any point'
}

async function startAgain(runner: Runner, random: Random, { sessionMs }: Scene): Promise<string> {
  const ms = random.oneIn(3) ? sessionMs + 1000 : 0
  await sleep(ms)
  runner.start()
  return `away for ${ms} ms`
}

const DAMAGE: Record<string, (bytes: Buffer, random: Random) => Buffer> = {
  truncated: (bytes, random) => bytes.subarray(0, random.between(0, bytes.length)),
  overwritten: (bytes, random) => bytes.fill(random.between(0, 255), random.between(0, bytes.length)),
  'bits flipped': (bytes, random) => {
    for (let at = 0; (at += random.between(1, 1000)) < bytes.length;) bytes[at]! ^= 1 << random.between(0, 7)
    return bytes
  },
}

export const RUNNERS: Record<string, Fault> = {
  kill: onRunner(async (runner, random, scene) => {
    const when = await atSomePoint(scene, runner, random, () => runner.kill())
    return `${when}, ${await startAgain(runner, random, scene)}`
  }),

  freeze: onRunner(async (runner, random, scene) => {
    const when = await atSomePoint(scene, runner, random, () => runner.signal('SIGSTOP'))
    const ms = scene.sessionMs + random.between(500, 3000)
    await scene.asOutage(() => sleep(ms))
    runner.signal('SIGCONT')
    return `${when}, for ${ms} ms`
  }),

  leave: onRunner((runner, random, scene) => runner.stop().then(() => startAgain(runner, random, scene))),

  join: (scene, random) =>
    scene.inTurn(scene.guest, async () => {
      const { guest } = scene
      guest.start()
      await guest.untilJoined()
      const { joined } = guest
      await sleep(random.between(0, 2000))
      await guest.stop()
      return joined ? 'a fourth runner came and went' : undefined
    }),

  'clock-jump': (scene, random) => {
    const runner = random.pick(scene.runners)
    return scene.inTurn(`clock of ${runner.name}`, async () => {
      const ms = random.pick(JUMPS_MS) * random.pick([1, -1])
      scene.clockRanAhead ||= ms > 0
      scene.stage.log('fault', `sets the clock of ${runner.name} off by ${ms} ms`)
      runner.setClock(ms)
      await sleep(random.between(1000, 4000))
      runner.setClock(0)
      return `${runner.name} by ${ms} ms, and back`
    })
  },

  /** No file of the process may reach past its first page. Stopping makes it save. */
  'state-full': onRunner(async (runner, random, scene) => {
    await runner.untilJoined()
    if (!runner.joined) return undefined
    await run('prlimit', [`--pid=${runner.pid}`, '--fsize=4096:'])
    await sleep(random.between(1000, 3000))
    await runner.stop()
    return startAgain(runner, random, scene)
  }),

  'state-deleted': onRunner(async (runner, random) => {
    const running = random.oneIn(2)
    if (!running) await runner.kill()
    rmSync(runner.data, { recursive: true, force: true, maxRetries: 5 })
    if (!running) runner.start()
    return running ? 'while it ran' : 'while it was down'
  }),

  'state-corrupt': onRunner(async (runner, random) => {
    await runner.stop()
    const all = existsSync(runner.data) ? readdirSync(runner.data, { recursive: true, encoding: 'utf8' }) : []
    const files = all
      .filter((name) => name.endsWith('.mdb') && !random.oneIn(3))
      .map((name) => join(runner.data, name))
    const how = random.pick(Object.keys(DAMAGE))
    for (const file of files) writeFileSync(file, DAMAGE[how]!(readFileSync(file), random))
    runner.start()
    return files.length > 0
      ? `${how}: ${files.map((file) => relative(runner.data, file)).join(' ')}`
      : undefined
  }),
}
