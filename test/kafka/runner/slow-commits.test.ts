import { expect, test } from 'vitest'
import { eventually } from '../../engines/contract.js'
import { numbered, rewindProject } from '../../rewind/support.js'
import { API, startProxy } from '../engine/proxy.js'

test('effects are called although every commit takes seconds', async () => {
  const project = await rewindProject(true, `events.pipe(w.effect(({ id }) => appendFileSync('calls', id)))`)
  await project.send(numbered('a', 1, 2))
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  proxy.request = (key, frame, { upstream }) =>
    key === API.endTxn && setTimeout(() => upstream.write(frame), 2200)
  project.start(['run', '--threads', '1'], { env: { WEIR_BROKERS: proxy.brokers[0] } })
  await eventually(() => expect(project.read('calls')).toBe('a/1'))
})
