import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../src/system/folders.ts'
import { uniqueName } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { configMap, yaml } from '../support/objects.ts'

const KEY = 'resource.customizations.health.example.com_Widget'
const input = yaml({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name: 'w' },
  spec: { size: 3 },
})

function health(settings) {
  const file = join(scratchFolder(), `${uniqueName('settings')}.yaml`)
  writeFileSync(file, yaml(settings))
  return lading(['health', '-', '--argocd-cm', file, '-o', 'json'], { input })
}

test('health judges by the scripts that it is given', async () => {
  const script = 'return { status = "Degraded", message = "size " .. obj.spec.size }'
  const { exitCode, stdout } = await health(configMap('argocd-cm', { [KEY]: script }))
  expect(JSON.parse(stdout)).toEqual([
    { object: 'example.com/Widget//w', status: 'Degraded', message: 'size 3' },
  ])
  expect(exitCode).toBe(1)
})

test.each([
  [configMap('other'), 'holds no ConfigMap named argocd-cm'],
  [configMap('argocd-cm', { 'resource.customizations': '[' } as any), 'cannot be read'],
  [configMap('argocd-cm', { 'resource.customizations.useOpenLibs.Pod': true } as any), 'in quotes'],
])('health refuses settings that it cannot use (%#)', async (settings, why) => {
  expect(await health(settings)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(why) })
})

test('validate compiles scripts, and runs none', async () => {
  const scripts = { [KEY]: 'hs = {}\nif hs then', 'resource.customizations.health.Pod': 'while true do end' }
  const { exitCode, stdout } = await lading(['validate', '-', '-o', 'json'], {
    input: yaml(configMap('argocd-cm', scripts as any)),
  })
  expect(JSON.parse(stdout).resources).toMatchObject([
    { errors: [expect.stringMatching(`${KEY}.* is not valid Lua: line 2: 'end' expected`)], unsupported: [] },
  ])
  expect(exitCode).toBe(1)
})
