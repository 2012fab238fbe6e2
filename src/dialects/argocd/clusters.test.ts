import { expect, test } from 'vitest'
import { toCluster } from './clusters.ts'

function cluster(config, commands = []) {
  const stringData = {
    server: 'https://far.test/',
    name: 'far',
    config: typeof config === 'string' ? config : JSON.stringify(config),
  }
  return toCluster(
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's', labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
      stringData,
    },
    commands,
  )
}

test('a token and an authority are read', () => {
  expect(cluster({ bearerToken: 't', tlsClientConfig: { caData: btoa('pem') } })).toMatchObject({
    server: 'https://far.test',
    access: { config: { ca: 'pem', user: { token: 't' } } },
  })
})

test.each([
  [{ execProviderConfig: { command: 'sh', args: ['-c', 'true'] } }, ['aws'], '--credential-command sh'],
  [{ execProviderConfig: { command: '/tmp/aws' } }, ['aws'], '--credential-command /tmp/aws'],
  [{ awsAuthConfig: { clusterName: 'c' } }, [], '--credential-command aws'],
  [{ execProviderConfig: { command: 'aws', env: { LD_PRELOAD: '/tmp/x.so' } } }, ['aws'], 'LD_PRELOAD'],
])('S21: a credential command needs the allow-list: %j', (config, commands, message) => {
  expect(cluster(config, commands)).toMatchObject({ problem: expect.stringContaining(message) })
  expect(cluster(config, commands).access.config).toBeUndefined()
})

test('S21: an allowed command is used, and no local file can be named', () => {
  expect(
    cluster({ awsAuthConfig: { clusterName: 'c', roleARN: 'r' } }, ['aws']).access.config.user.exec.args,
  ).toContain('--role-arn=r')
  const files = {
    tokenFile: '/etc/x',
    bearerTokenFile: '/etc/x',
    tlsClientConfig: { caFile: '/etc/x', keyFile: '/etc/x' },
  }
  expect(JSON.stringify(cluster(files))).not.toContain('/etc/x')
})

test('a config that cannot be read is not quoted', () => {
  expect(cluster('{"bearerToken": hunter2}').problem).toBe(
    'the cluster Secret s has a config that cannot be read as JSON',
  )
})
