import { expect, test } from 'vitest'
import { challengesIn, nextLink } from './headers.ts'

test('reads several challenges, with commas and escapes in quotes', () => {
  const header =
    'Basic realm="a \\"b\\"", BEARER Realm="https://a.invalid/t?x=1",scope="repository:a:pull,push", service=r.invalid'
  expect(
    challengesIn(header).map(({ scheme, parameters }) => [scheme, Object.fromEntries(parameters)]),
  ).toEqual([
    ['basic', { realm: 'a "b"' }],
    ['bearer', { realm: 'https://a.invalid/t?x=1', scope: 'repository:a:pull,push', service: 'r.invalid' }],
  ])
})

test.each([
  ['</v2/a/tags/list?next_page=a,b%3D>; rel="next"', '/v2/a/tags/list?next_page=a,b%3D'],
  ['</first>; rel="prev", </third>;rel=next', '/third'],
  ['</first>; rel="prev"', undefined],
])('finds the next page in %s', (header, next) => {
  expect(nextLink(header)).toBe(next)
})
