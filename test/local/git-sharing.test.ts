import { expect, test } from 'vitest'
import { createRepo } from '../support/git.ts'
import { openSources, serve, textOf } from '../support/sources.ts'
import { eventually } from '../support/wait.ts'

/** A server that answers nothing until it is opened. */
async function gatedServer() {
  let open
  const gate = new Promise((resolve) => (open = resolve))
  return { server: await serve({ intercept: () => gate }), open }
}

test('100 applications on one repository cause one fetch and two listings', async () => {
  const server = await serve()
  const url = server.urlOf(await createRepo({ a: 'x' }))
  const { get } = openSources()
  const snapshots = await Promise.all(
    Array.from({ length: 100 }, (_, n) => get(url, { revision: n % 2 ? 'main' : 'HEAD' })),
  )
  expect(new Set(snapshots.map(({ tree }) => tree)).size).toBe(1)
  expect(server.counts.fetches).toBe(1)
  expect(server.counts.listings).toBeLessThanOrEqual(2)
})

test('applications on different tags share a fetch', async () => {
  const repo = await createRepo()
  const names = ['a', 'b', 'c', 'd', 'e', 'f']
  for (const name of names) {
    await repo.commit({ name })
    await repo.tag(name)
  }
  const server = await serve()
  const { get } = openSources()
  const read = async (revision) => textOf(await get(server.urlOf(repo), { revision, since: 0 }), 'name')
  expect(await Promise.all(names.map(read))).toEqual(names)
  expect(server.counts.fetches).toBeLessThanOrEqual(2)
})

test('a listing that is new enough is reused, and an older one is not', async () => {
  const repo = await createRepo({ a: 'old' })
  const server = await serve()
  const url = server.urlOf(repo)
  const { get } = openSources()
  const first = await get(url)
  const { requests } = server.counts
  const commit = await repo.commit({ a: 'new' })

  expect((await get(url, { since: 0 })).tree).toBe(first.tree)
  expect(server.counts.requests).toBe(requests)
  expect((await get(url)).revision).toBe(commit)
  expect((await get(url, { revision: first.revision })).tree).toBe(first.tree)
  expect(await textOf(first, 'a')).toBe('old')
})

test.each([
  ['listing', (request) => request.method === 'GET'],
  ['fetch', (_, counts) => counts.listings > 0],
])('a failed %s that is new enough is reused too', async (_, isDown) => {
  let mended = false
  const server = await serve({
    intercept: (request, response) =>
      !mended && isDown(request, server.counts) && response.writeHead(503).end(),
  })
  const url = server.urlOf(await createRepo({ a: 'x' }))
  const { get, refusal } = openSources()
  expect(await refusal(url)).toContain('is out of service')
  const { requests } = server.counts
  mended = true

  expect(await refusal(url, { since: 0 })).toContain('is out of service')
  expect(server.counts.requests).toBe(requests)
  expect(await textOf(await get(url), 'a')).toBe('x')
})

test('one caller giving up does not cancel the work of another', async () => {
  const { server, open } = await gatedServer()
  const url = server.urlOf(await createRepo({ a: 'x' }))
  const { get } = openSources()
  const controller = new AbortController()
  const impatient = get(url, { since: 0, signal: controller.signal })
  const patient = get(url, { since: 0 })
  await eventually(() => expect(server.counts.requests).toBe(1))

  controller.abort(new Error('gave up'))
  await expect(impatient).rejects.toThrow('gave up')
  open()
  expect(await textOf(await patient, 'a')).toBe('x')
  expect(server.counts.listings).toBe(1)
})

test('a host that hangs holds up no other, and closing ends the wait', async () => {
  const { server } = await gatedServer()
  const repo = await createRepo({ a: 'x' })
  const { get, refusal, sources } = openSources()
  const stuck = Promise.all(Array.from({ length: 6 }, (_, n) => refusal(`${server.origin}/${n}`)))
  expect(await textOf(await get((await serve()).urlOf(repo)), 'a')).toBe('x')
  await sources.close()
  expect(new Set(await stuck)).toEqual(new Set(['Lading is shutting down.']))
})
