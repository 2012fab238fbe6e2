import { expect, test } from 'vitest'
import { describeCause } from '../delivery/cause.ts'
import { checkHealth } from './health-check.ts'

const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' }
const cause: any = {
  code: 'Unschedulable',
  object: 'apps/Deployment/shop/web',
  message: '',
  fix: '',
  terminal: true,
  effects: [],
}

function check(now, { health = { status: 'Progressing' }, causes = [], blockedSince }: any = {}) {
  return checkHealth(
    { since: 0, blockedSince },
    { unready: [{ ref, health }], causes, limitMs: 60, graceMs: 10, now },
  )
}

test('waits until the timeout, and passes even after it', () => {
  expect(check(59)).toEqual({ stage: 'checking', dueAt: 60 })
  expect(check(60)).toEqual({ stage: 'timed out' })
  expect(
    checkHealth({ since: 0 }, { unready: [], causes: [], limitMs: 60, graceMs: 10, now: 99 }).stage,
  ).toBe('ready')
})

test('an object that has failed ends it at once', () => {
  expect(check(1, { health: { status: 'Degraded' } }).stage).toBe('unhealthy')
})

test('a cause that waiting cannot cure ends it after the grace, and the wait goes on when that clears', () => {
  expect(check(5, { causes: [cause] })).toEqual({ stage: 'checking', blockedSince: 5, dueAt: 15 })
  expect(check(15, { causes: [cause], blockedSince: 5 }).stage).toBe('unhealthy')
  expect(check(16, { blockedSince: 5 })).toEqual({ stage: 'checking', dueAt: 60 })
  expect(check(30, { causes: [{ ...cause, terminal: false }] }).stage).toBe('checking')
})

test("so does one in another Delivery's status", () => {
  const health = { status: 'Progressing', message: describeCause(cause) }
  expect(check(15, { health, blockedSince: 5 }).stage).toBe('unhealthy')
})
