#!/usr/bin/env node
import { createRequire, enableCompileCache } from 'node:module'
import { resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

// Jobs import the project's own copy of Weir, so that copy runs them: another would not recognise its errors.
function manifestToRun() {
  try {
    return pathToFileURL(createRequire(resolve('package.json')).resolve('weir-streams/package.json'))
  } catch {
    return new URL('../package.json', import.meta.url)
  }
}

const manifest = manifestToRun()
// Threads read the variable. Node's default is a folder in which any user of the machine could put code.
process.env.NODE_COMPILE_CACHE ??= fileURLToPath(new URL('.cache/code', manifest))
enableCompileCache()
await import(new URL('dist/cli/main.js', manifest).href)
