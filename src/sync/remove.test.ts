import { expect, test } from 'vitest'
import { Discovery } from '../kube/discovery.ts'
import { SECRETS } from '../kube/resources.ts'
import { NO_PEERS } from './context.ts'
import { lossWith } from './remove.ts'

const UNKNOWN = 'nobody can say all that it holds, since the API db.example.com/v1 is unavailable: no answer'

test.each([
  [undefined, [], undefined],
  ['no answer', [], UNKNOWN],
  ['no answer', ['theirs'], `it still holds Secret shop/theirs, and ${UNKNOWN}`],
])('a Namespace is taken for empty only if every API answers: %s, %j', async (problem, names, loss) => {
  const discovery = new Discovery('1.34.0', [
    { apiVersion: 'v1', resources: [SECRETS] },
    { apiVersion: 'db.example.com/v1', resources: [], problem },
  ])
  const secrets = names.map((name) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace: 'shop' },
  }))
  const context: any = {
    delivery: { rules: {} },
    record: { entries: new Map() },
    peers: NO_PEERS,
    cluster: { discovery, client: { list: async () => secrets } },
  }
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }
  expect(await lossWith(namespace, {} as any, context)).toBe(loss)
})
