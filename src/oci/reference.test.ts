import { expect, test } from 'vitest'
import { repositoryName } from './reference.ts'

test.each([
  ['oci://docker.io/nginx', 'registry-1.docker.io', 'library/nginx'],
  ['oci://index.docker.io/team/app', 'registry-1.docker.io', 'team/app'],
  ['oci://Registry.invalid:5000/a__b/c.d/', 'registry.invalid:5000', 'a__b/c.d'],
])('%s is served by %s as %s', (url, host, path) => {
  expect(repositoryName(new URL(url))).toMatchObject({ host, path })
})

test.each(['', '/App', '/app:1', '/a%2Fb', '/-a'])('refuses the path %j', (path) => {
  expect(() => repositoryName(new URL(`oci://registry.invalid${path}`))).toThrow('does not name a repository')
})
