import { expect, test } from 'vitest'
import { HelmIndex } from './helm-index.ts'

const HEX = 'ab'.repeat(32)

async function versionsIn(text: string, mostBytes = 2 ** 20) {
  const index = await HelmIndex.parse(text, 'index.yaml', mostBytes)
  return Object.fromEntries(index.charts().map((chart) => [chart, index.versions(chart)]))
}

const BLOCKS = `apiVersion: v1
entries:
  a:
  - description: |
      entries:
      b: not a chart
    digest: ${HEX}
    urls:
    - a.tgz
    version: 1.10

# A comment.
  "b":
  - {version: 2, urls: [b.tgz], digest: null}
  - {version: 3}
  -
generated: now
`

test.each([
  ["Helm's layout", BLOCKS],
  ['Windows line ends', BLOCKS.replaceAll('\n', '\r\n')],
  [
    'a quoted text that looks like a chart',
    BLOCKS.replace('    digest', '    home: "x\n  y: z"\n    digest'),
  ],
  [
    'JSON',
    `{"apiVersion":"v1","entries":{"a":[{"version":1.10,"urls":["a.tgz"],"digest":"sha256:${HEX}"}],"b":[{"version":"2","urls":["b.tgz"]}]}}`,
  ],
  [
    'aliases between charts',
    BLOCKS.replace('- description', '- x: &b {urls: [b.tgz]}\n    description').replace(
      'urls: [b.tgz], digest: null',
      '<<: *b',
    ),
  ],
])('reads versions as written from %s', async (_, text) => {
  expect(await versionsIn(text)).toEqual({
    a: [{ version: '1.10', url: 'a.tgz', digest: `sha256:${HEX}` }],
    b: [{ version: '2', url: 'b.tgz' }],
  })
})

test('an index without charts is empty, and what is no index is an error', async () => {
  expect(await versionsIn('apiVersion: v1\nentries: {}\n')).toEqual({})
  await expect(versionsIn('')).rejects.toThrow('is not the index')
  await expect(versionsIn(BLOCKS.replace('{version: 3}', '{version: 3'))).rejects.toThrow(
    'not valid YAML at line',
  )
})

test('S17: aliases cannot blow an index up', async () => {
  const charts = Array.from({ length: 100 }, (_, at) => `  c${at}: *all\n`).join('')
  const text = `apiVersion: v1\nentries:\n  a: &all [{version: 1, urls: [${'u'.repeat(1000)}]}]\n${charts}`
  await expect(versionsIn(text, 10_000)).rejects.toThrow('is larger than')
})
