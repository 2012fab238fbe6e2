import { expect, test } from 'vitest'
import { canonicalName, findImages, parseImage, showImage } from './images.ts'
import type { Json } from './json.ts'

test.each([
  ['nginx', { name: 'nginx' }],
  ['nginx:5000', { name: 'nginx', tag: '5000' }],
  ['localhost:5000/a/b', { name: 'localhost:5000/a/b' }],
  ['[::1]:5000/a:v1', { name: '[::1]:5000/a', tag: 'v1' }],
  ['a/b:1.2-x@sha256:ab', { name: 'a/b', tag: '1.2-x', digest: 'sha256:ab' }],
])('%s is read and written back', (text, image) => {
  expect(parseImage(text)).toEqual(image)
  expect(showImage(image)).toBe(text)
})

test.each(['', 'a b', 'a:', ':1', '/logo.png', 'https://example.com/a.png', '{{ image }}', 'a'.repeat(2000)])(
  '%.30s is no image',
  (text) => expect(parseImage(text)).toBeUndefined(),
)

test.each([
  ['nginx', 'docker.io/library/nginx'],
  ['index.docker.io/nginx', 'docker.io/library/nginx'],
  ['shop/orders', 'docker.io/shop/orders'],
  ['localhost/orders', 'localhost/orders'],
  ['Example.com:5000/orders', 'example.com:5000/orders'],
])('%s resolves to %s', (name, canonical) => expect(canonicalName(name)).toBe(canonical))

function imagesIn(spec: Json, apiVersion = 'example.com/v1', kind = 'Thing') {
  const found = findImages({ apiVersion, kind, metadata: { name: 'a' }, spec })
  return found.map((image) => `${image.path.slice(1).join('.')} ${showImage(image)}`)
}

test('images are found in any kind, whole or in parts', () => {
  const spec = {
    containers: [{ image: 'nginx', env: [{ name: 'RELATED_IMAGE_DB', value: 'shop/db:1' }] }],
    volumes: [{ image: { reference: 'shop/data:1' } }],
    sidecarImage: 'shop/proxy:1',
    images: ['shop/a:1'],
    values: { image: { registry: 'example.com', repository: 'shop/b', tag: 2 } },
    engine: { image: 'shop/c', version: '3' },
  }
  expect(imagesIn(spec)).toEqual([
    'containers.0.image nginx',
    'containers.0.env.0.value shop/db:1',
    'volumes.0.image shop/data:1',
    'sidecarImage shop/proxy:1',
    'images.0 shop/a:1',
    'values.image example.com/shop/b:2',
    'engine.image shop/c:3',
  ])
})

test('other fields, Secrets and schemas hold none', () => {
  expect(imagesIn({ pullImage: 'always', imagePullPolicy: 'a/b', image: { name: 'logo' } })).toEqual([])
  expect(imagesIn({ image: 'c2VjcmV0' }, 'v1', 'Secret')).toEqual([])
  expect(imagesIn({ image: 'a:1' }, 'apiextensions.k8s.io/v1', 'CustomResourceDefinition')).toEqual([])
})
