import { expect, test } from 'vitest'
import { lading } from '../support/command.ts'

const claim = (phase: string) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data', namespace: 'web' },
  status: { phase },
})
const list = (...items: object[]) => JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, null, 2)
const health = (input: string, ...flags: string[]) => lading(['health', '-', ...flags], { input })

test('judges a stream in order, and exits 1 if anything is not healthy', async () => {
  const input = `apiVersion: v1\nkind: ConfigMap\n---\n${list(claim('Lost'), claim('Bound'))}`
  const { exitCode, stdout } = await health(input, '-o', 'json')
  expect(JSON.parse(stdout)).toEqual([
    { object: '/ConfigMap//', status: null },
    { object: '/PersistentVolumeClaim/web/data', status: 'Degraded', message: 'its volume is lost' },
    { object: '/PersistentVolumeClaim/web/data', status: 'Healthy' },
  ])
  expect(exitCode).toBe(1)
})

test('prints a table, and a kind with no health is no failure', async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' } }
  expect(await health(JSON.stringify(claim('Bound')) + JSON.stringify(secret))).toMatchObject({
    exitCode: 0,
    stdout: [
      'OBJECT                          HEALTH   MESSAGE',
      'PersistentVolumeClaim web/data  Healthy',
      'Secret key                      -\n',
    ].join('\n'),
  })
})

test("an object's message cannot steer the terminal", async () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', status: { phase: 'Failed', message: 'gone\u001B[2J' } }
  expect((await health(JSON.stringify(pod))).stdout).toContain('Degraded  gone\uFFFD[2J')
})

test.each([
  ['nothing', '', 'it is empty'],
  ['JSON that is cut short', list(claim('Bound')).slice(0, -40), 'unexpected end'],
  ['a YAML list that is cut short', 'apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n', 'cut short'],
  ["kubectl's table", 'NAME  READY\nweb   1/1\n', 'expected a Kubernetes object'],
  ['an object with no kind', 'apiVersion: v1\n', 'has no kind'],
])('%s exits 2 with the cause', async (_, input, cause) => {
  const { exitCode, stdout, stderr } = await health(input)
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' })
  expect(stderr).toMatch(/^error: standard input:\d+: /)
  expect(stderr).toContain(cause)
})
