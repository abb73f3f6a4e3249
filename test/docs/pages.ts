import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]

const FENCED = /^ *```(\w*).*\n([^]*?)^ *```$/gm

const read = (page) => readFileSync(join(ROOT, page), 'utf8')

export const proseOf = (page) => read(page).replace(FENCED, '')

/** `line` is that of the opening fence, and `lead` is the text before it. */
export function blocksOf(page) {
  const text = read(page)
  return [...text.matchAll(FENCED)].map(({ 1: language, 2: code, index }) => {
    const lead = text.slice(0, index)
    return { page, language, code, lead, line: lead.split('\n').length }
  })
}
