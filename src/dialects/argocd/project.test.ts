import { expect, test } from 'vitest'
import { permitsDestination, permitsSource, refusalOf, toProject } from './project.ts'

const project = (spec) =>
  toProject({ apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata: { name: 'p' }, spec })
const CLUSTER = { server: 'https://prod.test', name: 'prod' }

test.each([
  [[], false],
  [['*'], true],
  [['https://git.test/*'], false],
  [['https://git.test/**'], true],
  [['https://GIT.test/shop/*.git'], true],
  [['*', '!https://git.test/shop/*'], false],
  [['!https://other.test/**'], true],
])('sourceRepos %j: %s', (sourceRepos, expected) => {
  expect(permitsSource(project({ sourceRepos }), 'https://git.test/shop/web.git')).toBe(expected)
})

test.each([
  [[{ server: '*', namespace: 'team-*' }], true],
  [[{ name: 'prod', namespace: 'team-a' }], true],
  [[{ name: 'test', namespace: '*' }], false],
  [
    [
      { server: '*', namespace: '*' },
      { server: '*', namespace: '!team-a' },
    ],
    false,
  ],
  [
    [
      { name: '*', namespace: '*' },
      { name: '*', namespace: '!team-a' },
    ],
    false,
  ],
  [
    [
      { server: '*', namespace: '*' },
      { server: '!https://prod.test', namespace: '*' },
    ],
    false,
  ],
  [[{ server: '*', namespace: '!kube-system' }], true],
])('destinations %j: %s', (destinations, expected) => {
  expect(permitsDestination(project({ destinations }), CLUSTER, 'team-a')).toBe(expected)
})

test('cluster-scoped kinds must be listed, and namespaced ones must not be barred', () => {
  const refusal = (spec, kind, namespace) =>
    refusalOf(project({ destinations: [{ server: '*', namespace: 'a' }], ...spec }), CLUSTER, {
      apiVersion: 'v1',
      kind,
      namespace,
      name: 'x',
    })
  expect(refusal({}, 'Namespace', '')).toBe('resource :Namespace is not permitted in project p')
  expect(
    refusal({ clusterResourceWhitelist: [{ group: '', kind: 'Name*' }] }, 'Namespace', ''),
  ).toBeUndefined()
  expect(
    refusal({ clusterResourceWhitelist: [{ group: '*', kind: '*', name: 'y' }] }, 'Namespace', ''),
  ).toBeDefined()
  expect(refusal({}, 'Secret', 'a')).toBeUndefined()
  expect(refusal({}, 'Secret', 'b')).toContain("namespace b is not permitted in project 'p'")
  expect(
    refusal({ namespaceResourceBlacklist: [{ group: '', kind: 'Secret' }] }, 'Secret', 'a'),
  ).toBeDefined()
  expect(refusal({ namespaceResourceWhitelist: [{ group: 'apps', kind: '*' }] }, 'Secret', 'a')).toBeDefined()
})

test('a denial that cannot be read permits nothing', () => {
  const broken = project({ sourceRepos: ['*', '![oops'] })
  expect([broken.problem, permitsSource(broken, 'https://git.test/x')]).toEqual([
    expect.stringContaining('[oops'),
    false,
  ])
})
