import { expect, test } from 'vitest'
import { type Image, parseImageName } from '../manifest/image-name.ts'
import { loginsFor } from './pull-secrets.ts'

function secret(auths: object, type = 'kubernetes.io/dockerconfigjson'): any {
  return { metadata: { name: 'pull' }, type, data: { '.dockerconfigjson': btoa(JSON.stringify({ auths })) } }
}

const usersFor = (image: string, ...secrets: any[]) =>
  loginsFor(parseImageName(image) as Image, secrets).map(({ username }) => username)

test.each([
  ['example.com', 'example.com/app', true],
  ['https://example.com/v2/', 'example.com/app', true],
  ['*.example.com', 'eu.example.com/app', true],
  ['*.example.com', 'a.eu.example.com/app', false],
  ['example.*', 'example.com:5000/app', false],
  ['example.com:5000', 'example.com/app', false],
  ['example.com/team', 'example.com/team/app', true],
  ['example.com/team', 'example.com/other/app', false],
  ['https://index.docker.io/v1/', 'nginx', true],
  ['https://index.docker.io/v1/', 'example.com/app', false],
  ['[::1]:5000', '[::1]:5000/app', true],
])('a login for %s is tried on %s: %s', (place, image, tried) => {
  expect(usersFor(image, secret({ [place]: { username: 'u', password: 'p' } }))).toEqual(tried ? ['u'] : [])
})

test('the most specific login comes first, and `auth` wins over the other fields', () => {
  const auths = {
    'example.com': { username: 'x', auth: btoa('wide:a:b') },
    'example.com/team': { username: 'narrow' },
  }
  expect(loginsFor(parseImageName('example.com/team/app') as Image, [secret(auths)])).toMatchObject([
    { username: 'narrow' },
    { username: 'wide', password: 'a:b' },
  ])
})

test('a Secret of another type, or a broken one, holds no login', () => {
  const broken = { ...secret({}), data: { '.dockerconfigjson': btoa('{') } }
  expect(usersFor('example.com/app', secret({ 'example.com': { username: 'u' } }, 'Opaque'), broken)).toEqual(
    [],
  )
})
