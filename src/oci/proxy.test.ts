import { expect, test } from 'vitest'
import { isLoopback, proxyFor } from './proxy.ts'

const proxy = 'http://proxy.invalid:3128'

test.each([
  ['https://a.example.com', 'other.com, example.com', undefined],
  ['https://a.example.com', '*.example.com:443', undefined],
  ['https://a.example.com', '*', undefined],
  ['https://10.1.2.3', '10.0.0.0/8', undefined],
  ['https://[fd00::1]', 'fd00::/8', undefined],
  ['https://notexample.com', 'example.com', proxy],
  ['https://example.com:8443', 'example.com:443', proxy],
  ['https://11.1.2.3', '10.0.0.0/8,11.0.0.0/99', proxy],
])('%s with the exceptions %j goes through %s', (url, noProxy, expected) => {
  expect(proxyFor(new URL(url), { proxy, noProxy }, {})).toBe(expected)
})

test("the environment's proxy serves where the credentials name none, but not loopback", () => {
  const own = { HTTPS_PROXY: 'proxy.invalid:3128' }
  expect(proxyFor(new URL('https://example.com'), {}, own)).toBe(proxy)
  expect(proxyFor(new URL('http://example.com'), {}, own)).toBeUndefined()
  expect(proxyFor(new URL('https://localhost'), {}, own)).toBeUndefined()
})

test('a name that only looks like loopback is not', () => {
  const hosts = ['127.0.0.1:5000', '[::1]', 'localhost', '127.0.0.1.example.com', 'localhost.example.com']
  expect(hosts.filter((host) => isLoopback(new URL(`https://${host}`)))).toEqual(hosts.slice(0, 3))
})
