import { expect, test } from 'vitest'
import { eventually } from '../../support/connection.js'
import { numbered, rewindProject } from '../../rewind/support.js'

const pipeline = (each) => `events.pipe(w.rekey(({ version }) => version % 6), add(() => ${each}))`
const all = (sum) => Object.fromEntries([0, 1, 2, 3, 4, 5].map((key) => [key, sum]))
const dieAt = (step) => ({
  env: { DIE_AT: String(step), NODE_OPTIONS: `--import=${new URL('die-at.js', import.meta.url)}` },
})
const STEPS = { 'after the decision': 2, "between a task's transactions": 3, 'between tasks': 4 }

/** Each row has 200 from before the snapshot "half", and 200 from after it. */
async function buggy(kafka, files = {}) {
  const project = await rewindProject(kafka, pipeline(100), { files })
  await project.send(numbered('ab', 0, 6))
  await project.run()
  await project.snapshot('half')
  await project.send(numbered('cd', 0, 6))
  await project.run()
  const command = ['rewind', project.job, '--to', 'half', '--yes']
  const killed = async (args, step) => expect((await project.weir(args, dieAt(step))).code).toBeNull()
  return { ...project, command, killed }
}

for (const [engine, kafka] of Object.entries({ Kafka: true, embedded: false })) {
  test(`${engine}: a command that is killed at any step has changed nothing, or finishes when run again`, async () => {
    const { command, killed, ...project } = await buggy(kafka)
    await killed(command, 1)
    expect(await project.sums()).toEqual(all(400))
    expect((await project.ok(['snapshot', project.job, '--json'])).lines).toMatchObject([{ name: 'half' }])

    for (const [at, step] of Object.values(STEPS).entries()) {
      await killed(command, step)
      expect((await project.ok(command)).stdout).toMatch(/^Finished the interrupted rewind of \S+ to half/)
      expect(await project.sums()).toEqual(all(200))
      project.deploy(pipeline(at + 1))
      await project.run()
      expect(await project.sums()).toEqual(all(200 + 2 * (at + 1)))
    }
  })

  test(`${engine}: a runner finishes for a killed command, and for runners killed at each step`, async () => {
    const { command, killed, ...project } = await buggy(kafka)
    project.deploy(pipeline(1))
    await killed(command, STEPS['after the decision'])
    expect((await project.weir([...command, '--dry-run'])).stderr).toMatch(/no plan until the interrupted/)
    for (const step of [1, 2, 3]) await killed(['run', '--threads', '1'], step)
    expect((await project.run()).stderr).toMatch(/finished the rewind of partition 2/)
    expect(await project.sums()).toEqual(all(202))
    await project.rewind('before-rewind-1')
    expect(await project.sums()).toEqual(all(400))
  })

  // On the embedded engine, a runner that happens to freeze inside a write holds lmdb's lock against the command.
  const again = kafka ? {} : { timeout: 40_000, retry: 2 }
  test(
    `${engine}: a runner that was frozen through a rewind commits none of its earlier work`,
    again,
    async () => {
      const config = `export default { sessionTimeout: '2s' }`
      const project = await buggy(kafka, { 'weir.config.ts': config })
      // It freezes itself with a fold made and not committed.
      const freezes = `(message) => { if (message.value.text === 'stop' && !globalThis.froze) {
      globalThis.froze = true; appendFileSync('frozen', ''); process.kill(process.pid, 'SIGSTOP') } return 1 }`
      project.deploy(`events.pipe(w.rekey(({ version }) => version % 6), add(${freezes}))`)
      const runner = project.start(['run', '--threads', '1'])
      await project.send(numbered('e', 0, 1, 'stop'))
      await eventually(() => project.read('frozen'))
      await project.ok(project.command)
      expect(await project.sums()).toEqual(all(200))
      runner.child.kill('SIGCONT')
      await eventually(async () => expect(await project.sums()).toEqual({ ...all(202), 0: 203 }))
      expect((await runner.stop()).code).toBe(0)
      await project.run()
      expect(await project.sums()).toEqual({ ...all(202), 0: 203 })
    },
  )
}

test('Kafka: running members take up a rewind whose command is killed between transactions', async () => {
  const { command, killed, ...project } = await buggy(true)
  project.deploy(pipeline(1))
  const runners = [0, 1].map(() => project.start(['run', '--threads', '1']))
  await eventually(() => runners.forEach(({ output }) => expect(output.stderr).toMatch(/running [12] of 3/)))
  await killed(command, STEPS["between a task's transactions"])
  await eventually(async () => expect(await project.sums()).toEqual(all(202)))
  for (const runner of runners) expect((await runner.stop()).code).toBe(0)
  expect(await project.sums()).toEqual(all(202))
})
