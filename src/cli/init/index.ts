import { spawnSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join, relative, resolve, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import { messageOf, WeirError } from '../../base/errors.js'
import { log } from '../../base/log.js'
import { PACKAGE_FOLDER } from '../../base/package-files.js'
import { writeTypes } from '../../codecs/typegen/index.js'
import { ignoreClosedOutput, print } from '../output.js'
import { completeManifest } from './manifest.js'

export interface InitOptions {
  readonly json?: boolean
  readonly install: boolean
}

interface Outcome {
  readonly file: string
  readonly status: 'created' | 'extended' | 'kept'
}

const ROOT = resolve(fileURLToPath(PACKAGE_FOLDER))
const TEMPLATE = join(ROOT, 'template')
const TYPES = 'schemas/index.ts'

/** Not in the template's folder, where npm and the editor would obey them. */
const TOOL_FILES = {
  '.gitignore': 'node_modules/\ndist/\n.weir/\n',
  'tsconfig.json': `{
  "compilerOptions": {
    "target": "ES2025",
    "module": "NodeNext",
    "types": ["node"],
    "strict": true,
    "skipLibCheck": true,
    "rootDir": ".",
    "outDir": "dist"
  },
  "include": ["jobs", "schemas", "test", "weir.config.ts"]
}
`,
}

const FIRST_STEPS = [
  'npx weir publish transfers transfers.jsonl',
  'npx weir run --until-idle',
  'npx weir read balances',
  'npm test',
]

export async function init(folder: string, options: InitOptions): Promise<void> {
  // As a shell variable that is not set gives.
  if (folder === '')
    throw new WeirError("The folder's name is empty. Leave it out to use the current folder.")
  const project = resolve(folder)
  const outcomes = writeProject(project)
  const say = (lines: string[]): Promise<void> => print(lines).catch(ignoreClosedOutput)
  await say(outcomes.map((made) => (options.json ? JSON.stringify(made) : `${made.file}: ${made.status}`)))
  if (options.install) install(project)
  if (options.json || !outcomes.some(({ file }) => file === TYPES)) return
  const where = relative('.', project) ? `In ${folder}, try` : 'Try'
  const steps = options.install ? FIRST_STEPS : ['npm install', ...FIRST_STEPS]
  await say(['', `${where}:`, ...steps.map((step) => `  ${step}`)])
}

function writeProject(project: string): Outcome[] {
  try {
    mkdirSync(project, { recursive: true })
    if (realpathSync(project) === ROOT)
      throw new WeirError("This is Weir's own folder. Name another, as in `weir init ../my-jobs`.")
    return [
      { file: 'package.json', status: completeManifest(ROOT, realpathSync(project)) },
      ...Object.entries(TOOL_FILES).map(([file, text]) => create(project, file, text)),
      ...writeExample(project),
    ]
  } catch (error) {
    if (error instanceof WeirError) throw error
    throw new WeirError(
      `Cannot make a project in ${project}: ${messageOf(error)}. Name a folder that you can write to.`,
    )
  }
}

/** All of it or none, as its files import each other. */
function writeExample(project: string): Outcome[] {
  const files = readdirSync(TEMPLATE, { recursive: true, encoding: 'utf8' })
    .filter((file) => statSync(join(TEMPLATE, file)).isFile())
    .map((file) => file.replaceAll(sep, '/'))
    .sort()
  const taken = [...files, TYPES].find((file) => existsSync(join(project, file)))
  if (taken) {
    log.info(`${taken} exists, so the example is left out.`)
    return []
  }
  const outcomes = files.map((file) => create(project, file, readFileSync(join(TEMPLATE, file), 'utf8')))
  writeTypes(join(project, 'schemas'))
  return [...outcomes, { file: TYPES, status: 'created' }]
}

function create(project: string, file: string, text: string): Outcome {
  const path = join(project, file)
  if (existsSync(path)) return { file, status: 'kept' }
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text, { flag: 'wx' })
  return { file, status: 'created' }
}

function install(project: string): void {
  log.info('running npm install')
  // On Windows, only a shell can start npm.
  const { status } = spawnSync('npm install --include=dev --no-audit --no-fund', {
    cwd: project,
    shell: true,
    stdio: ['ignore', 2, 2],
  })
  if (status !== 0)
    throw new WeirError(`The files are written, but \`npm install\` failed. Run it again in ${project}.`)
}
