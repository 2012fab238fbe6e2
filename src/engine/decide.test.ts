import { expect, test } from 'vitest'
import { DEFAULT_OPTIONS } from '../delivery/operation.ts'
import { decide } from './decide.ts'

test("a late write is put right with the Delivery's own options, not with those that a person chose for one sync", () => {
  const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'web' }
  const target = { inputs: 'one', rendered: 'one' }
  const stray = { ref, hints: { wave: 0, options: {} }, desired: { ref }, state: 'differs' }
  const request = {
    trigger: 'manual',
    dryRun: true,
    options: { ...DEFAULT_OPTIONS, force: true, replace: true },
  }
  const context: any = {
    delivery: { inputs: [], options: DEFAULT_OPTIONS },
    record: {
      doubtedUntil: Infinity,
      attempt: { target },
      operation: { state: 'Succeeded', request },
      healing: {},
    },
  }
  expect(decide({ rendered: { target }, objects: [stray] } as any, context)).toMatchObject({
    action: 'sync',
    request: { dryRun: false, prune: false, options: DEFAULT_OPTIONS },
  })
})
