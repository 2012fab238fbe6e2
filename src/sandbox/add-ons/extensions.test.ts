import { expect, test } from 'vitest'
import { waitsOnlyForDiscovery } from './extensions.ts'

test.each([
  [['NamespaceDeletionDiscoveryFailure'], ['kubernetes'], true],
  [[], ['kubernetes'], false],
  [['NamespaceDeletionDiscoveryFailure', 'NamespaceContentRemaining'], ['kubernetes'], false],
  [['NamespaceDeletionDiscoveryFailure'], ['kubernetes', 'example.com/other'], false],
  [['NamespaceDeletionDiscoveryFailure'], [], false],
])('a namespace held by %j with the finalizers %j is let go: %s', (types, finalizers, expected) => {
  const conditions = [
    { type: 'NamespaceFinalizersRemaining', status: 'False' },
    ...types.map((type) => ({ type, status: 'True' })),
  ]
  const namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'a' },
    spec: { finalizers },
    status: { conditions },
  }
  expect(waitsOnlyForDiscovery(namespace)).toBe(expected)
})
