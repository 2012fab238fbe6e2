import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { lading } from '../support/command.ts'
import { corpusPath, noCorpus } from '../support/corpus.ts'
import { yaml } from '../support/objects.ts'
import { folderOf } from '../support/plugins.ts'
import { ago, crashing, object, pullFailure, running, waiting, workload } from '../support/scenes.ts'

const list = (items) => JSON.stringify({ apiVersion: 'v1', items, kind: 'List' })
const why = (input, ...args) => lading(['why', '--from', '-', ...args], { input })
const answer = async (input, ...args) => {
  const { stdout, exitCode } = await why(input, '-o', 'json', ...args)
  return { ...JSON.parse(stdout), exitCode }
}

describe.skipIf(noCorpus)('recorded failures', () => {
  const names = noCorpus ? [] : readdirSync(corpusPath('failures')).filter((name) => name.endsWith('.json'))

  test.each(names)('%s', async (name) => {
    const { expected, evidence } = JSON.parse(readFileSync(corpusPath('failures', name), 'utf8'))
    const { causes, exitCode } = await answer(JSON.stringify(evidence))
    expect(causes.map(({ code }) => code)).toEqual(expected.cause ? [expected.cause] : [])
    expect(JSON.stringify(causes)).toContain(expected.mentions ?? '[]')
    expect(exitCode).toBe(expected.cause ? 1 : 0)
  })
})

test('YAML as Windows saves it gives the same answer as JSON', async () => {
  const objects = workload('Deployment', 'web', [pullFailure()])
  const expected = await answer(list(objects))
  expect(expected.causes).toMatchObject([
    { code: 'ImageNotFound', object: 'apps/Deployment/shop/web', terminal: true },
  ])
  expect(await answer(`\uFEFF---\n${yaml(...objects)}---\n`.replaceAll('\n', '\r\n'))).toEqual(expected)
})

test('a name chooses among the saved objects, and a saved log is quoted without its escapes', async () => {
  const objects = [
    ...workload('Deployment', 'web', [crashing()]),
    ...workload('Deployment', 'other', [pullFailure()]),
  ]
  const folder = await folderOf({ 'web.log': 'starting\n\u001B[2Jfatal: no password=hunter2\n' })
  const { stdout } = await why(list(objects), 'deployment/web', '--log', `web-0=${join(folder, 'web.log')}`)
  expect(stdout).toContain('fatal: no password=(hidden)')
  expect(stdout).not.toContain('ImageNotFound')
  expect(stdout).not.toContain('\u001B')
})

test('a pod that was starting when it was saved is not judged by how long ago that was', async () => {
  const saved = list(
    workload('Deployment', 'web', [running(10)], { container: { readinessProbe: { exec: {} } } }),
  )
  expect(await answer(saved)).toMatchObject({ causes: [], exitCode: 0 })
  expect((await answer(saved, '--at', ago(-600))).causes).toMatchObject([{ code: 'ProbeFailing' }])
})

test('a failing workload saved without its pods is not called sound', async () => {
  const [web] = workload('Deployment', 'web', [crashing()])
  expect(await answer(list([web]))).toMatchObject({
    causes: [],
    unchecked: [{ check: 'the pods' }],
    exitCode: 2,
  })
})

test('nor is a pod that waits for a volume, saved without events', async () => {
  const mounting = {
    container: { volumeMounts: [{ name: 'a' }] },
    spec: { volumes: [{ name: 'a' }] },
    status: { phase: 'Pending' },
  }
  const saved = list(workload('Deployment', 'web', [waiting('ContainerCreating')], mounting))
  expect(await answer(saved)).toMatchObject({ causes: [], unchecked: [{ check: 'the events' }], exitCode: 2 })
})

test.each([
  ['rpc error: code = Unknown desc = failed to list refs: repository not found', 'HEAD', 'SourceError'],
  ['failed to generate manifest: `kustomize build` failed: no such file', 'abc', 'RenderError'],
])("Argo CD's own complaint is read: %s", async (message, revision, code) => {
  const status = { sync: { status: 'Unknown', revision }, conditions: [{ type: 'ComparisonError', message }] }
  const { causes } = await answer(list([object('argoproj.io/v1alpha1', 'Application', 'shop', { status })]))
  expect(causes).toMatchObject([{ code, message }])
})

test.each([
  ['cut short', list(workload('Deployment', 'web', [crashing()])).slice(0, 700), /standard input/],
  ['empty', '', /it is empty/],
  ['an empty list', list([]), /holds no objects/],
  ['not objects', 'NAME READY\nweb 0/1\n', /expected a Kubernetes object/],
])('input that is %s is refused', async (_, input, message) => {
  expect(await why(input)).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringMatching(message) })
})
