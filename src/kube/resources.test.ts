import { expect, test } from 'vitest'
import { CRDS, pathOf, PODS } from './resources.ts'

test('paths follow the scope of the kind, and a name cannot leave its place', () => {
  expect(pathOf(PODS, {})).toBe('/api/v1/pods')
  expect(pathOf(PODS, { namespace: 'a', name: 'b/../c?d', subresource: 'log' })).toBe(
    '/api/v1/namespaces/a/pods/b%2F..%2Fc%3Fd/log',
  )
  expect(pathOf(CRDS, { namespace: 'a', name: 'b' })).toBe(
    '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/b',
  )
})

test.each(['', '.', '..'])('the name "%s" never addresses the collection', (name) => {
  expect(() => pathOf(PODS, { namespace: 'a', name })).toThrow('not a valid object path')
})
