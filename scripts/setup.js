// Installs and builds whatever is missing or out of date, so that a fresh clone needs only Node.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
// Standard output is left to the command that follows.
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] })

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund')
}
run('npm run --silent build')
