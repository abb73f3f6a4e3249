import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

let launching
afterAll(async () => (await launching)?.close())

function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync)
  if (!executablePath)
    throw new Error('There is no chromium on the PATH. Install it, as with `apt-get install chromium`.')
  return chromium.launch({ executablePath, args: FLAGS })
}

/** Opens a page. The test fails if it asks any other origin for anything, throws, or breaks its content policy. */
export async function openPage(url, options = {}) {
  const context = await (await (launching ??= launch())).newContext(options)
  context.setDefaultTimeout(90_000)
  const page = await context.newPage()
  const faults = []
  context.on(
    'request',
    (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()),
  )
  page.on('pageerror', (error) => faults.push(error.stack))
  page.on(
    'console',
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  )
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  return Object.assign(page, {
    sees: (text) => page.getByText(text).first().waitFor(),
    follow: (name) => page.getByRole('link', { name }).first().click(),
    push: (name) => page.getByRole('button', { name, exact: true }).first().click(),
    keys: () => page.locator('td.key').allTextContents(),
  })
}
