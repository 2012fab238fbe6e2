import { expect, test } from 'vitest'
import { Discovery } from '../kube/discovery.ts'
import { lossWith } from './remove.ts'

test.each([
  [undefined, undefined],
  ['no answer', 'nobody can say what it holds, since the API db.example.com/v1 is unavailable: no answer'],
])('a Namespace is taken for empty only if every API answers: %s', async (problem, loss) => {
  const discovery = new Discovery('1.34.0', [{ apiVersion: 'db.example.com/v1', resources: [], problem }])
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }
  expect(await lossWith(namespace, {} as any, { delivery: {}, cluster: { discovery } } as any)).toBe(loss)
})
