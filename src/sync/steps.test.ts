import { expect, test } from 'vitest'
import { DEFAULT_OPTIONS } from '../delivery/operation.ts'
import { takeStep } from './steps.ts'

const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'web' }
const live = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'web', uid: 'one' } }

/** In a cluster that has the object, cannot watch it, and takes no write. */
function take(action, desired) {
  const step: any = { action, ref, phase: 'Sync', desired: { ref, object: live, ...desired }, compared: {} }
  const cluster = {
    look: () => ({ problem: 'cannot watch configmaps' }),
    absorb() {},
    discovery: { find: () => ({}), locate: () => ({ namespaced: true }) },
    client: { get: async () => live },
  }
  const context: any = {
    cluster,
    delivery: { destination: {}, options: DEFAULT_OPTIONS, rules: { hintsOf: () => ({ options: {} }) } },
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
    expect(await take(action, { fault })).toMatchObject({ state: 'failed', message: fault })
  },
)

test('what is only to be created is left alone, though no watch shows that it exists', async () => {
  expect(await take('apply', { hints: { createOnly: true, options: {} } })).toMatchObject({
    uid: 'one',
    message: expect.stringContaining('unchanged'),
  })
})
