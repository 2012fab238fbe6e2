import { expect, test, vi } from 'vitest'
import { DEFAULT_OPTIONS } from '../delivery/operation.ts'
import { takeStep } from './steps.ts'

const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'web' }
const live = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'web', uid: 'one' } }
const rules = { hintsOf: () => ({ options: {} }), claimOn: () => ({ ours: false, by: 'another' }) }

/** In a cluster that has the object, cannot watch it, and takes no write. */
function take(action, desired, peers = {}) {
  const step: any = { action, ref, phase: 'Sync', desired: { ref, object: live, ...desired }, compared: {} }
  const cluster = {
    look: () => ({ problem: 'cannot watch configmaps' }),
    absorb() {},
    discovery: { find: () => ({}), locate: () => ({ namespaced: true }) },
    client: { get: async () => live },
  }
  const context: any = {
    cluster,
    peers,
    delivery: { destination: {}, options: DEFAULT_OPTIONS, rules },
    record: { entries: new Map() },
  }
  return takeStep(
    step,
    { steps: [step], operation: { request: { options: DEFAULT_OPTIONS } } } as any,
    context,
  )
}

test.each(['apply', 'hook'])(
  'no %s is made of what has been forbidden since the sync began',
  async (action) => {
    const fault = 'the project does not permit it'
    expect(await take(action, { fault, hints: { options: {} } })).toMatchObject({
      state: 'failed',
      message: fault,
    })
  },
)

test('what is only to be created is left alone, though no watch shows that it exists', async () => {
  expect(await take('apply', { hints: { createOnly: true, options: {} } })).toMatchObject({
    uid: 'one',
    message: expect.stringContaining('unchanged'),
  })
})

test("another's object is not taken with FailOnSharedResource, though no watch shows whose it is", async () => {
  expect(await take('apply', { hints: { options: { failOnShared: true } } })).toMatchObject({
    state: 'failed',
    message: 'it is part of another too',
  })
})

test('a Delivery that no watch shows is announced all the same, since it may take over what is pruned next', async () => {
  const peers = { expect: vi.fn() }
  await take('apply', { hints: { createOnly: true, declaresDelivery: true, options: {} } }, peers)
  expect(peers.expect).toHaveBeenCalledWith(live)
})
