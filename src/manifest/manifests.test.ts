import { expect, test } from 'vitest'
import { parseManifests } from './manifests.ts'
import { idOf } from './object.ts'

const pod = (metadata: string) => `{apiVersion: v1, kind: Pod, metadata: ${metadata}}`
const list = (items: string, kind = 'List') => `{apiVersion: v1, kind: ${kind}, items: ${items}}`
const objects = (text: string) => parseManifests(text, 'f.yaml').map(({ object }) => object)

test.each([
  [list(`[${pod('{name: a}')}, ${list(`[${pod('{name: b}')}]`)}]`), ['/Pod//a', '/Pod//b']],
  [list('[{metadata: {name: a}}]', 'SecretList'), ['/Secret//a']],
  [list('[]'), []],
  [list('null'), []],
  ['{}', []],
  ['{apiVersion: x.io/v1, kind: AllowList, metadata: {name: a}}', ['x.io/AllowList//a']],
  [pod('{generateName: a-}'), ['/Pod//']],
])('finds the objects in %s', (text, ids) => {
  expect(objects(text).map(idOf)).toEqual(ids)
})

test('empty metadata is dropped, and an empty label is empty text', () => {
  const [object] = objects(pod('{name: a, namespace: "", annotations: null, labels: {b: null}}'))
  expect(object?.metadata).toStrictEqual({ name: 'a', labels: { b: '' } })
})

test.each([
  ['just text', 'expected a Kubernetes object'],
  ['kind: Pod', 'the object has no apiVersion'],
  [list('[{metadata: {name: a}}]'), 'the object has no kind'],
  ['{apiVersion: ../v1, kind: Pod}', 'apiVersion or kind is not a valid name'],
  [pod('[]'), 'the Pod has no metadata.name'],
  [pod('{name: 12}'), 'metadata.name of the Pod must be a string'],
  [pod('{name: 9007199254740993}'), 'metadata.name of the Pod must be a string'],
  [pod('{name: a, namespace: ..}'), 'metadata.namespace of the Pod is not a valid name'],
  [pod('{name: a, labels: [b]}'), 'metadata.labels of the Pod must be a map'],
  [pod('{name: a, labels: {b: yes}}'), 'metadata.labels["b"] of the Pod must be a string'],
  [pod('{name: a, labels: {b: 9007199254740993}}'), 'metadata.labels["b"] of the Pod must be a string'],
])('refuses %s', (text, problem) => {
  expect(() => objects(`${pod('{name: fine}')}\n---\n${text}`)).toThrow(`f.yaml:3: ${problem}`)
})
