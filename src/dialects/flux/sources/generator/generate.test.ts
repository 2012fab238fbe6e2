import { describe, expect, test } from 'vitest'
import { filesIn } from '../../../../../test/support/flux-sources.ts'
import { memoryTree } from '../../../../../test/support/memory-tree.ts'
import { pack } from '../../../../render/helm/pack.ts'
import { DEFAULT_OPTIONS } from '../../options.ts'
import { generate } from './generate.ts'
import { underStoredRevision } from './takeover.ts'

const FILES = {
  'top.yaml': 'a: {b: 1, list: [1]}',
  'more.yaml': 'a: {c: 2, list: [2]}',
  'logo.png': '',
  'apps/Web/envs/prod/a.yaml': 'web',
  'apps/Web/envs/prod/notes.md': 'notes',
  'apps/api/envs/dev/a.yaml': 'api',
  'packed/one.tgz': pack([{ name: 'in.yaml', content: Buffer.from('packed') }]),
  'packed/notes.md': 'notes',
}

function outputs(spec, files: object = FILES, kind = 'GitRepository') {
  const generator = {
    apiVersion: 'source.extensions.fluxcd.io/v1beta1',
    kind: 'ArtifactGenerator',
    metadata: { name: 'split', namespace: 'team', uid: 'u' },
    spec: { sources: [{ alias: 'git', kind, name: 'repo' }], ...spec },
  }
  const artifact = { source: { revision: 'main@sha1:abc' }, tree: memoryTree(files) }
  return generate(generator, {
    options: DEFAULT_OPTIONS,
    find: ({ apiVersion, name }) => ({ apiVersion, kind, metadata: { name } }),
    artifactOf: async () => artifact,
  })
}

async function built(copy, files?, more = {}, kind?) {
  const [output] = await outputs({ artifacts: [{ name: 'out', copy, ...more }] }, files, kind)
  return output.build()
}

const step = (from, to, more = {}) => ({ from: `@git/${from}`, to: `@artifact/${to}`, ...more })

describe('copying', () => {
  test.each([
    [[step('top.yaml', 'x/new.yaml')], ['x/new.yaml']],
    [[step('top.yaml', 'x/')], ['x/top.yaml']],
    [
      [step('top.yaml', 'x/'), step('more.yaml', 'x')],
      ['x/more.yaml', 'x/top.yaml'],
    ],
    [[step('apps/api/', 'x/')], ['x/api/envs/dev/a.yaml']],
    [[step('apps/api/**', 'x/')], ['x/envs/dev/a.yaml']],
    [[step('apps/*/envs/dev/*.yaml', '')], ['apps/api/envs/dev/a.yaml']],
    [[step('*', '', { exclude: ['apps', 'packed/**'] })], ['more.yaml', 'top.yaml']],
    [[step('apps/**', '', { exclude: ['*.md', 'api/**'] })], ['Web/envs/prod/a.yaml']],
    [[step('apps/', '', { exclude: ['**/prod/**'] })], ['apps/api/envs/dev/a.yaml']],
    [[step('**/*', 'x', { strategy: 'Extract' })], ['x/chart/in.yaml']],
    [[step('packed/one.tgz', '', { strategy: 'Extract' })], ['chart/in.yaml']],
  ])('%j gives %j', async (copy, paths) => {
    expect(Object.keys(await filesIn((await built(copy)).tree))).toEqual(paths)
  })

  test('a later file replaces an earlier one, or with Merge is laid over it', async () => {
    const second = async (more) =>
      (await filesIn((await built([step('top.yaml', 'v'), step('more.yaml', 'v', more)])).tree)).v
    expect(await second({})).toBe(FILES['more.yaml'])
    expect(await second({ strategy: 'Merge' })).toBe('a:\n  b: 1\n  list:\n    - 2\n  c: 2\n')
  })

  test('a chart is in a folder of its name', async () => {
    const { tree } = await built(
      [step('', '')],
      { 'Chart.yaml': 'name: web\nversion: 1.0.0' },
      {},
      'HelmChart',
    )
    expect(Object.keys(await filesIn(tree))).toEqual(['web/Chart.yaml'])
  })

  test.each([
    [[step('gone.yaml', '')], 'gone.yaml does not exist'],
    [[step('gone/**', '')], 'nothing matches gone/**'],
    [[step('*.yaml', '', { exclude: ['*'] })], 'is excluded'],
    [[step('*.yaml', '', { exclude: ['[a'] })], 'not a valid pattern'],
    [[step('../top.yaml', '')], 'leads out'],
    [[step('top.yaml', 'a/../../b')], 'leads out'],
    [[step('top.yaml', '.git/config')], 'is not allowed'],
    [[step('top.yaml', 'x'), step('top.yaml', 'x/y')], 'x is a file'],
    [[step('top.yaml', '', { strategy: 'Extract' })], 'needs a .tar.gz'],
    [[step('top.yaml', 'v'), step('packed/notes.md', 'v', { strategy: 'Merge' })], 'not a map of values'],
    [[{ from: '@other/a', to: '@artifact/' }], 'names no source'],
  ])('%j fails with %j', async (copy, message) => {
    await expect(built(copy)).rejects.toThrow(message)
  })
})

test("the revision follows the artifact's own content, unless it is taken from a source", async () => {
  const revision = async (changes, more?) =>
    (await built([step('apps/api/**', '')], { ...FILES, ...changes }, more)).source.revision
  expect(await revision({})).toMatch(/^latest@sha256:\w{64}$/)
  expect(await revision({ 'top.yaml': 'new' })).toBe(await revision({}))
  expect(await revision({ 'apps/api/new.yaml': 'new' })).not.toBe(await revision({}))
  expect(await revision({}, { revision: '@git' })).toBe('main@sha1:abc')
  expect((await built([step('top.yaml', '')], FILES, { originRevision: '@git' })).metadata).toEqual({
    'org.opencontainers.image.revision': 'main@sha1:abc',
  })
})

describe('pathPattern', () => {
  const patterned = (name = '{app}-{env}', pathPattern = '@git/apps/{app}/envs/{env}') => ({
    pathPattern,
    commonMetadata: { labels: { team: 'a', 'source.extensions.fluxcd.io/generator': 'forged' } },
    artifacts: [{ name, copy: [step('apps/{app}/envs/{env}/**', '')] }],
  })

  test('gives an artifact for each folder, named and labelled in lower case', async () => {
    const made = await outputs(patterned())
    expect(made.map(({ object }) => object.metadata)).toMatchObject([
      {
        name: 'web-prod',
        labels: { app: 'web', env: 'prod', team: 'a', 'source.extensions.fluxcd.io/generator': 'u' },
      },
      { name: 'api-dev' },
    ])
    expect(await filesIn((await made[0].build()).tree)).toEqual({ 'a.yaml': 'web', 'notes.md': 'notes' })
  })

  test.each([
    [patterned(), { 'apps/web/envs/prod/a': '' }, 'two artifacts have the name web-prod'],
    [patterned(), { 'apps/.hidden/envs/prod/a': '' }, "cannot be a label's value"],
    [patterned('{app}-{zone}'), {}, '{zone}'],
    [patterned('{app}_'), {}, 'cannot be the name'],
    [patterned('a', '@git/apps/{app'), {}, 'braces'],
    [patterned('a', '@git/{app}/{app}'), {}, 'twice'],
  ])('refuses what cannot name objects (%#)', async (spec, files, message) => {
    await expect(outputs(spec, { ...FILES, ...files })).rejects.toThrow(message)
  })
})

test('an artifact keeps the revision that Flux gave it, until its files change', async () => {
  const fetched = await built([step('apps/Web/envs/prod/**', '')])
  const revisionAfter = async (artifact) => {
    const object = {
      metadata: { name: 'out' },
      status: { artifact: { revision: 'latest@sha256:flux', ...artifact } },
    }
    return (await underStoredRevision(object, fetched)).source.revision
  }
  expect(await revisionAfter({ path: 'externalartifact/team/out/4165536825.tar.gz' })).toBe(
    'latest@sha256:flux',
  )
  expect(await revisionAfter({ digest: fetched.source.digest })).toBe('latest@sha256:flux')
  expect(await revisionAfter({ path: 'externalartifact/team/out/1.tar.gz' })).toBe(fetched.source.revision)
  expect(await revisionAfter({ digest: 'sha256:other' })).toBe(fetched.source.revision)
})
