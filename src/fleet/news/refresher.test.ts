import { expect, onTestFinished, test, vi } from 'vitest'
import { Refresher } from './refresher.ts'

const WEB = 'https://github.com/acme/shop'
const REFRESH = 'argocd.argoproj.io/refresh'
const argo = (kind, name, spec): any => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name, namespace: 'a' },
  spec,
})

test('only what is not polled here is annotated, and not while a refresh is under way', async () => {
  const apps = ['here', 'elsewhere', 'busy'].map((name) =>
    argo('Application', name, { source: { repoURL: WEB } }),
  )
  const set = argo('ApplicationSet', 'previews', {
    generators: [{ pullRequest: { github: { owner: 'acme', repo: 'shop' } } }],
  })
  apps[2].metadata.annotations = { [REFRESH]: 'hard' }
  const written = {}
  const fleet: any = {
    log: { info() {} },
    client: { patch: async (_kind, { name }, { metadata }) => (written[name] = metadata.annotations) },
    resources: {
      all: ({ kind }) => (kind === 'Application' ? apps : []),
      get: (id) => apps.find(({ metadata }) => id.endsWith(`/${metadata.name}`)),
    },
    sets: { all: () => [set], get: () => set },
    polling: { lookAgain: () => 1, follows: (id) => id.endsWith('/here') },
  }
  const stop = new AbortController()
  onTestFinished(() => stop.abort())
  new Refresher(fleet, stop.signal).hear(
    [
      { type: 'git', url: WEB, ref: 'refs/heads/main', isHead: true },
      { type: 'request', forge: 'github', url: WEB },
    ],
    false,
  )
  await vi.waitFor(() =>
    expect(written).toEqual({
      elsewhere: { [REFRESH]: 'normal', [`${REFRESH}-timestamp`]: expect.any(String) },
      previews: { 'argocd.argoproj.io/application-set-refresh': expect.stringMatching(/^\d{4}-/) },
    }),
  )
  apps[2].metadata.annotations = {}
  await vi.waitFor(() => expect(written).toHaveProperty('busy'), 10_000)
})

test('a request that has waited long for an earlier one is made all the same, and leaves that one hard', async () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const app = argo('Application', 'busy', {})
  app.metadata.annotations = { [REFRESH]: 'hard' }
  const patch = vi.fn()
  const fleet: any = { client: { patch }, resources: { get: () => app } }
  new Refresher(fleet, new AbortController().signal).ask([app])
  await vi.advanceTimersByTimeAsync(30_000)
  expect(patch).not.toHaveBeenCalled()
  await vi.advanceTimersByTimeAsync(60_000)
  expect(patch.mock.calls.map(([, , { metadata }]) => metadata.annotations)).toEqual([
    { [REFRESH]: 'hard', [`${REFRESH}-timestamp`]: expect.any(String) },
  ])
})
