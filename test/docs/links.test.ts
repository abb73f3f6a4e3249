import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { expect, test } from 'vitest'
import { PAGES, proseOf, ROOT } from './pages.js'

function linksIn(page) {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, '')
  return [...prose.matchAll(/\]\(([^)\s]+)/g)]
    .map(([, link]) => link)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split('#')
      return { link, anchor, file: path ? posix.join(posix.dirname(page), path) : page }
    })
}

/** As GitHub makes them. */
function anchorsOf(page) {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  )
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length
    return earlier > 0 ? `${slug}-${earlier}` : slug
  })
}

test.each([...PAGES, 'CHANGELOG.md', 'bench/README.md'])('every link and anchor in %s resolves', (page) => {
  const broken = linksIn(page).filter(
    ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
  )
  expect(broken.map(({ link }) => link)).toEqual([])
})

test('the README links to every page', () => {
  const linked = ['README.md', ...linksIn('README.md').map(({ file }) => file)]
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([])
})
