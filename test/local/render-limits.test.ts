import { afterEach, expect, test, vi } from 'vitest'
import { run } from '../../src/system/process.ts'
import { configMap, failureOf, render } from '../support/rendering.ts'

const chart = (template, folder = 'app') => ({
  [`${folder}/Chart.yaml`]: 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  [`${folder}/values.yaml`]: '',
  [`${folder}/templates/a.yaml`]: template,
})
// Each is bounded, so that a broken limit fails the test and spares the machine.
const HUGE_LIST = '{{ $all := list }}{{ range until 400 }}{{ $all = append $all (until 250000) }}{{ end }}'
const OUT_OF_MEMORY = 'used more than 150 MiB of memory, which is the limit'

afterEach(() => {
  vi.unstubAllEnvs()
  vi.unstubAllGlobals()
})

test('S18: a template that builds a huge list fails alone', async () => {
  vi.stubEnv('LADING_RENDER_MEMORY_MIB', '150')
  const [failure, healthy] = await Promise.all([failureOf(chart(HUGE_LIST)), render(chart(configMap('a')))])
  expect(failure).toBe(`helm ${OUT_OF_MEMORY}`)
  expect(healthy).toHaveLength(1)
})

test('S18: the Helm that Kustomize starts counts towards its limit', async () => {
  vi.stubEnv('LADING_RENDER_MEMORY_MIB', '150')
  const files = {
    'app/kustomization.yaml': 'helmCharts: [{name: web}]',
    ...chart(HUGE_LIST, 'app/charts/web'),
  }
  expect(await failureOf(files, { kustomize: { enableHelm: true } })).toBe(`kustomize ${OUT_OF_MEMORY}`)
})

test('S18: parameters cannot allocate huge lists', async () => {
  vi.stubEnv('LADING_RENDER_MEMORY_MIB', '150')
  const setting = (names) =>
    failureOf(chart(''), { helm: { parameters: names.map((name) => ({ name, value: 'x' })) } })
  expect(await setting(['a[100000000]'])).toContain('maximum supported index')
  expect(await setting(Array.from({ length: 600 }, (_, n) => `a${n}[65000]`))).toBe(`helm ${OUT_OF_MEMORY}`)
})

test('S18: Jsonnet that recurses or allocates too much is stopped', async () => {
  vi.stubEnv('LADING_RENDER_MEMORY_MIB', '150')
  expect(await failureOf({ 'app/a.jsonnet': 'local f(n) = 1 + f(n + 1); f(0)' })).toContain(
    'app/a.jsonnet:1: max stack frames exceeded',
  )
  const doubling = 'local f(s, n) = if n == 0 then std.length(s) else f(s + s, n - 1) tailstrict; f("x", 27)'
  expect(await failureOf({ 'app/a.jsonnet': doubling })).toBe(`jsonnet ${OUT_OF_MEMORY}`)
})

test('S18: a template that never ends is stopped', async () => {
  vi.stubEnv('LADING_RENDER_TIMEOUT_SECONDS', '1')
  const endless = chart('{{ range 1000000000000 }}{{ end }}')
  expect(await failureOf(endless)).toBe('helm was stopped after 1 s, which is the limit')
})

test.each([...new Set([process.platform, 'darwin'])])(
  'S18: the processes of a group count together, as measured on %s',
  async (platform) => {
    vi.stubGlobal('process', Object.create(process, { platform: { value: platform } }))
    const hold = `"$0" -e 'globalThis.held = Buffer.alloc(60 * 2 ** 20, 1); setTimeout(() => {}, 60000)'`
    const options = { env: {}, timeoutMs: 30_000, maxOutputBytes: 1024, maxMemoryBytes: 150 * 2 ** 20 }
    // The first is an orphan, which only its group ties to the rest.
    await expect(run('/bin/sh', ['-c', `(${hold} &); ${hold}`, process.execPath], options)).rejects.toThrow(
      OUT_OF_MEMORY,
    )
  },
)

test('a limit that is not a number is an error', async () => {
  vi.stubEnv('LADING_RENDER_MEMORY_MIB', '2Gi')
  expect(await failureOf(chart(''))).toContain('LADING_RENDER_MEMORY_MIB is "2Gi". Set it to a whole number')
})
