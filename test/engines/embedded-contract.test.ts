import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll } from 'vitest'
import { openEmbeddedEngine } from '../../src/engines/embedded/index.js'
import { engineContract } from './contract.js'

const dir = mkdtempSync(join(tmpdir(), 'weir-embedded-'))
afterAll(() => rmSync(dir, { recursive: true }))

engineContract('the embedded engine', async () => openEmbeddedEngine(dir))
