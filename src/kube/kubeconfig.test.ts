import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../system/folders.ts'
import { loadContext } from './kubeconfig.ts'

const TWO_CONTEXTS = `
current-context: one
contexts:
  - { name: one, context: { cluster: a, user: me, namespace: team } }
  - { name: two, context: { cluster: b } }
clusters:
  - { name: a, cluster: { server: "https://a.test" } }
  - { name: b, cluster: { server: "b.test:6443" } }
users:
  - { name: me, user: { token: hunter2 } }
`

function homeWith(kubeconfig?: string) {
  const HOME = mkdtempSync(join(scratchFolder(), 'home-'))
  mkdirSync(join(HOME, '.kube'))
  if (kubeconfig !== undefined) writeFileSync(join(HOME, '.kube', 'config'), kubeconfig)
  return { HOME }
}

test('the current context is used unless another is chosen', () => {
  const env = homeWith(TWO_CONTEXTS)
  expect(loadContext({ env })).toMatchObject({ namespace: 'team', cluster: { user: { token: 'hunter2' } } })
  expect(loadContext({ env, context: 'two' }).cluster.server).toBe('https://b.test:6443')
})

test('--kubeconfig comes before KUBECONFIG, which comes before the home folder', () => {
  const fileFor = (namespace: string) =>
    join(homeWith(TWO_CONTEXTS.replace('team', namespace)).HOME, '.kube', 'config')
  const env = { ...homeWith(TWO_CONTEXTS), KUBECONFIG: fileFor('variable') }
  expect(loadContext({ env }).namespace).toBe('variable')
  expect(loadContext({ env, kubeconfig: fileFor('flag') }).namespace).toBe('flag')
  expect(() => loadContext({ env, kubeconfig: join(env.HOME, 'absent') })).toThrow(
    'Cannot read the kubeconfig',
  )
})

test.each([
  [undefined, /No kubeconfig was found at .*config\. Give one/],
  ['', /No current context is set/],
  [TWO_CONTEXTS.replace('context: one', 'context: three'), /no context named "three"\. It has: one, two\./],
  [TWO_CONTEXTS.replace('server: "https://a.test"', ''), /"a" in the kubeconfig has no server/],
  [
    TWO_CONTEXTS.replace('token: hunter2', 'client-key: absent.key'),
    /Cannot read a file that the kubeconfig names/,
  ],
  [TWO_CONTEXTS.replace('token: hunter2', 'auth-provider: { name: gcp }'), /"gcp" is not supported/],
  ['clusters: 1', /is not a valid kubeconfig: clusters/],
])('a kubeconfig that will not do is explained (%#)', (text, message) => {
  expect(() => loadContext({ env: homeWith(text) })).toThrow(message)
})

test('a syntax error does not quote a token', () => {
  const env = homeWith(TWO_CONTEXTS.replace('hunter2 }', 'hunter2 ]'))
  expect(() => loadContext({ env })).toThrow(/^(?![^]*hunter2)[^]*config/)
})
