import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { log } from '../../src/base/log.js'
import { withProgress } from '../../src/cli/progress.js'
import { readRange } from '../../src/ports/read-range.js'
import { checkVariables, VARIABLES } from '../../src/project/known-variables.js'
import { makeProject, ROOT } from '../support/project.js'

const textUnder = (folder, extension) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((file) => file.endsWith(extension) && !file.endsWith('known-variables.ts'))
    .map((file) => readFileSync(join(ROOT, folder, file), 'utf8'))
    .join('\n')

afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()))

/** The command line as main.ts declares it, taken just before it would be parsed. */
async function program() {
  const parse = vi.spyOn(Command.prototype, 'parseAsync')
  return new Promise((resolve) => {
    parse.mockImplementation(function () {
      resolve(this)
      return new Promise(() => {})
    })
    void import('../../src/cli/main.js')
  })
}

const leavesOf = (command, path) =>
  command.commands.length === 0
    ? [[path, command]]
    : command.commands.flatMap((child) => leavesOf(child, `${path} ${child.name()}`))

const docs = textUnder('docs', '.md')

describe.each(leavesOf(await program(), 'weir'))('%s', (path, command) => {
  test('has --json, and an example that it accepts', () => {
    let help = ''
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
    expect(help).toContain('--json')
    expect(help).toMatch(/Exits with/)
    const [, example] = /Example:\n {2}(.*)/.exec(help)
    expect(`${example} `.startsWith(`${path} `)).toBe(true)
    const { operands, unknown } = command.parseOptions(example.slice(path.length).split(' ').filter(Boolean))
    expect(unknown).toEqual([])
    expect(operands.length).toBeGreaterThanOrEqual(
      command.registeredArguments.filter((a) => a.required).length,
    )
  })

  test('has each flag in the docs', () => {
    expect(command.options.map(({ long }) => long).filter((flag) => !docs.includes(flag))).toEqual([])
  })
})

describe('variables', () => {
  const namesIn = (text) => [...new Set(text.match(/\bWEIR_[A-Z_]*[A-Z]\b/g))].sort()

  test('the list has each one that the source names, and the docs have the list', () => {
    const source = textUnder('src', '.ts').replaceAll('WEIR_FOLDER', '')
    const rows = readFileSync(join(ROOT, 'docs/settings.md'), 'utf8').match(/^\| `WEIR_[^|]*/gm)
    expect(VARIABLES).toEqual(expect.arrayContaining(namesIn(source)))
    expect(namesIn(rows.join())).toEqual(VARIABLES)
  })

  test.each([
    ['WEIR_BROKER', 'WEIR_BROKERS'],
    ['WIER_BROKERS', 'WEIR_BROKERS'],
    ['weir_region', 'WEIR_REGION'],
    ['WEIR_REGSITRY', 'WEIR_REGISTRY'],
  ])('%s is refused for %s', (wrong, right) => {
    vi.stubEnv(right, '').stubEnv(wrong, 'secret')
    expect(checkVariables).toThrow(
      new RegExp(`^${wrong} .* Did you mean ${right}\\? Rename it, or unset it.$`),
    )
  })

  test("others get a warning, but not Kubernetes's", () => {
    const warn = vi.spyOn(log, 'warn').mockImplementation(() => {})
    for (const name of ['WEIR_HOME', 'WEIR_REDIS_PORT', 'WEIR_REDIS_SERVICE_HOST', 'WEIR_PORT_9464_TCP_ADDR'])
      vi.stubEnv(name, 'x')
    vi.stubEnv('KUBERNETES_SERVICE_HOST', 'x')
    checkVariables()
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/^WEIR_HOME .* WEIR_HOST\?$/)]])
  })

  test('a command does not go on without the setting', async () => {
    const { code, stderr } = await makeProject().weir(['read', 'orders'], { env: { WEIR_BROKER: 'x' } })
    expect([code, stderr]).toEqual([1, expect.stringContaining('Did you mean WEIR_BROKERS?')])
  })
})

test('a long read shows how far it is, every two seconds', async () => {
  const info = vi.spyOn(log, 'info').mockImplementation(() => {})
  const now = vi.spyOn(performance, 'now')
  const follow = (_, listener) => {
    queueMicrotask(() =>
      [1, 2, 3, 4, 5].forEach((n) => listener.slice({ batches: [], nextOffset: n * 1000 })),
    )
    return { pause() {}, resume() {}, stop() {} }
  }
  await withProgress(async () => {
    for await (const slice of readRange({ follow }, { topic: 'orders', partition: 2, offset: 0 }, 5000))
      now.mockReturnValue(slice.nextOffset)
  })
  expect(info.mock.calls).toEqual([['Reading orders partition 2: at offset 3,000 of 5,000.']])
})
