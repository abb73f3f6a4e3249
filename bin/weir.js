#!/usr/bin/env node
import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'

// Jobs import the project's own copy of Weir, so that copy runs them: another would not recognise its errors.
function manifestToRun() {
  try {
    return pathToFileURL(createRequire(resolve('package.json')).resolve('weir-streams/package.json'))
  } catch {
    return new URL('../package.json', import.meta.url)
  }
}

await import(new URL('dist/cli/main.js', manifestToRun()).href)
