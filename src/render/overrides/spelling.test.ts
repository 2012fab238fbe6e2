import { expect, test } from 'vitest'
import { parseKey, showKey } from './keys.ts'
import { similarKeys } from './spelling.ts'

const values = {
  replicaCount: 1,
  service: { port: 80 },
  metrics: { enabled: false, service: { port: 1 } },
  hosts: [],
}

test.each([
  ['replica_count', ['replicaCount']],
  ['replicas', ['replicaCount']],
  ['servicePort', ['service.port']],
  ['service.prot', ['service.port']],
  ['port', ['service.port', 'metrics.service.port']],
  ['orders.replicaCount', ['replicaCount']],
  ['host[0].name', ['hosts[0].name']],
  ['ingress.enabled', []],
  ['metrics.service.port', []],
])('%s may mean %j', (name, guesses) => {
  expect(similarKeys(parseKey(name), values).map(showKey)).toEqual(guesses)
})
