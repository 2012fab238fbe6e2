import { expect, test } from 'vitest'
import { takeStep } from './steps.ts'

test.each(['apply', 'hook'])(
  'no %s is made of an object that has been forbidden since the sync began',
  async (action) => {
    const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'web' }
    const step: any = {
      action,
      ref,
      phase: 'Sync',
      desired: { ref, fault: 'the project does not permit it' },
    }
    const run: any = { steps: [step], operation: { request: {} } }
    expect(await takeStep(step, run, { cluster: { look: () => ({}) } } as any)).toMatchObject({
      state: 'failed',
      message: 'the project does not permit it',
    })
  },
)
