import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, test } from 'vitest'
import { loadContext } from '../kube/kubeconfig.ts'
import { scratchFolder } from '../system/folders.ts'
import { clearForKubeconfig, removeKubeconfig, toKubeconfig, writeKubeconfig } from './kubeconfig.ts'

const config = {
  server: 'https://127.0.0.1:1',
  ca: 'authority one',
  user: { clientCert: 'cert', clientKey: 'key' },
}
const ours = toKubeconfig(config)
let folder: string
let path: string

beforeEach(() => {
  folder = mkdtempSync(join(scratchFolder(), 'kubeconfig-'))
  path = join(folder, 'config')
})

test('it is written for its owner alone, and reads back', async () => {
  writeFileSync(path, '', { mode: 0o644 })
  await writeKubeconfig(path, ours)
  expect(statSync(path).mode & 0o777).toBe(0o600)
  expect(loadContext({ kubeconfig: path }).cluster).toMatchObject(config)
})

test("an earlier sandbox's file is cleared away", async () => {
  writeFileSync(path, ours)
  await clearForKubeconfig(path)
  expect(existsSync(path)).toBe(false)
})

test.each([
  ['a real kubeconfig', ours.replaceAll('lading-sandbox', 'production')],
  [
    "a sandbox's with another cluster added",
    ours.replace('clusters:\n', 'clusters:\n  - name: production\n'),
  ],
  ['other YAML', 'a: 1'],
  ['no YAML', '{{'],
])('%s is never replaced or removed, nor is a link to it', async (_name, text) => {
  writeFileSync(path, text)
  symlinkSync(path, join(folder, 'link'))
  await expect(clearForKubeconfig(path)).rejects.toThrow("is not a sandbox's kubeconfig")
  await expect(clearForKubeconfig(join(folder, 'link'))).rejects.toThrow("is not a sandbox's kubeconfig")
  await expect(writeKubeconfig(path, ours)).rejects.toThrow("is not a sandbox's kubeconfig")
  await removeKubeconfig(path, config)
  expect(readFileSync(path, 'utf8')).toBe(text)
  expect(readdirSync(folder)).toEqual(['config', 'link'])
})

test('a sandbox removes only its own file', async () => {
  writeFileSync(path, ours)
  await removeKubeconfig(path, { ...config, ca: 'authority two' })
  expect(existsSync(path)).toBe(true)
  await removeKubeconfig(path, config)
  expect(existsSync(path)).toBe(false)
})

test('a folder, and a place that does not exist, are refused before anything starts', async () => {
  await expect(clearForKubeconfig(folder)).rejects.toThrow('left alone')
  await expect(clearForKubeconfig(join(folder, 'no', 'config'))).rejects.toThrow(
    'Cannot write the kubeconfig',
  )
})
