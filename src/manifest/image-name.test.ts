import { expect, test } from 'vitest'
import { fullName, type Image, parseImageName } from './image-name.ts'

const digest = `sha256:${'a'.repeat(64)}`

test.each([
  ['nginx', 'docker.io/library/nginx:latest'],
  ['team/app:V1', 'docker.io/team/app:V1'],
  ['localhost/app', 'localhost/app:latest'],
  ['[::1]:5000/a__b/c-d.e:1', '[::1]:5000/a__b/c-d.e:1'],
  [`example.com/app:1@${digest}`, `example.com/app@${digest}`],
])('%s is %s', (name, expected) => {
  expect(fullName(parseImageName(name) as Image)).toBe(expected)
})

test.each([
  'app:',
  ':1',
  '/app',
  'a//b',
  'app:1:2',
  'https://example.com/app',
  'app@sha256:12',
  'app:<no value>',
  'App',
])('%s is no image name', (name) => {
  expect(parseImageName(name)).toContain(`couldn't parse image name "${name}": invalid reference format`)
})
