import { expect, test, vi } from 'vitest'
import { KITCHEN, placed, startConsole } from '../../console/support.js'
import { makeProject } from '../../support/project.js'
import { openPage } from './browser.js'

const MARKUP = '<b id="bold">&amp;</b>'
const LONG = { timeout: 90_000, interval: 500 }

test(
  'find why an order is stuck, fix the job while the console is open, and rewind',
  { timeout: 400_000 },
  async () => {
    const project = makeProject({ kafka: true, files: { 'jobs/order-status.ts': KITCHEN } })
    const job = project.name('kitchen')
    const run = ['run', '--create-topics', '--threads', '1']
    await project.publish('orders', [
      placed('order-1'),
      placed('order-7', 1, `soup ${MARKUP}`),
      placed('order-7', 2),
      placed(MARKUP, 3),
    ])
    const runner = project.start(run)
    const page = await openPage((await startConsole(project)).url)

    await page.locator('.graph a.job', { hasText: '1 dead' }).waitFor()
    expect(await page.locator('.graph a title').allTextContents()).toEqual([
      `topic ${project.name('orders')}`,
      `job ${job}`,
      `table ${project.name('order-status')}`,
    ])

    await page.keyboard.press('/')
    await page.keyboard.type(' order-7\n')
    await page.sees(`no recipe for soup ${MARKUP}`)
    expect(page.url()).toMatch(/\/search\?key=order-7$/)
    const { stdout } = await project.ok(['why', job, 'order-7'])
    await page.sees(stdout.split('\n')[0])

    await page.follow(job)
    await page.locator('.chart canvas').nth(1).waitFor()
    await page.follow(/^Parked/)
    await page.follow(MARKUP)
    await page.sees('It waits for versions 1 to 2.')
    await page.reload()
    await page.sees('It waits for versions 1 to 2.')
    expect(await page.locator('#bold').count()).toBe(0)

    await page.push('Pause')
    await page.locator('.heading .badge', { hasText: 'paused' }).waitFor()
    await page.push('Resume')
    await page.locator('.heading .badge', { hasText: 'running' }).waitFor()

    project.write('jobs/order-status.ts', KITCHEN.replace('orders.pipe(', 'orders.pipe(('))
    await page.sees('A job does not load.')
    // The fix also makes the job send something, which the plan must know.
    const fixed = KITCHEN.replace(/if \(data.*/, '')
      .replace('{ foldInto', '{ effect, foldInto')
      .replace('}),\n    ),', '}), effect(async () => {})),')
    project.write('jobs/order-status.ts', fixed)
    await runner.stop()
    project.start(run)

    await page.follow(/^Rewind$/)
    await page.follow('The start')
    await page.sees('up to')
    await page.getByLabel('Do not send them again').check()
    await page.push('Rewind…')
    await page.keyboard.press('Enter')
    await page.getByRole('dialog').waitFor({ state: 'detached' })
    expect((await project.ok(['snapshot', job, '--list', '--json'])).lines).toEqual([])
    await page.push('Rewind…')
    await page.push('Rewind')
    await page.sees('To undo this, rewind to before-rewind-1.')

    await vi.waitFor(
      async () => expect((await project.rows('order-status'))['order-7']?.version).toBe(2),
      LONG,
    )
    await page.follow(/^Dead letters$/)
    await page.sees('No dead letters')
    await page.follow('Weir: overview')
    await page.locator('.graph a.table').click()
    await page.sees('2 of 2 rows')
    expect(await page.keys()).toEqual(['order-1', 'order-7'])
  },
)
