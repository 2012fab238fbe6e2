// Each kubeconfig here is given to Lading and to kubectl, and the API server says who they are.
import { once } from 'node:events'
import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises'
import http from 'node:http'
import net, { type AddressInfo, type Socket } from 'node:net'
import { delimiter, dirname, join } from 'node:path'
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { KubeClient } from '../../src/kube/client.ts'
import type { ClusterConfig } from '../../src/kube/config.ts'
import { type KubeconfigOptions, loadContext } from '../../src/kube/kubeconfig.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { createAuthority } from '../support/certificates.ts'
import { createNamespace, kubeconfigPath, kubectl } from '../support/cluster.ts'

const ADMIN = 'lading-sandbox-admin'
const tokens = { alice: '', bob: '' }
let sandbox: ClusterConfig
let folder: string

beforeAll(async () => {
  sandbox = loadContext({ kubeconfig: kubeconfigPath() }).cluster
  const namespace = await createNamespace('credentials')
  for (const name of ['alice', 'bob'] as const) {
    await kubectl(['create', 'serviceaccount', name, '-n', namespace])
    tokens[name] = (await kubectl(['create', 'token', name, '-n', namespace])).trim()
  }
})
beforeEach(async () => {
  folder = await mkdtemp(join(scratchFolder(), 'credentials-'))
})

async function write(name: string, content: string | object): Promise<string> {
  const path = join(folder, name)
  await mkdir(dirname(path), { recursive: true })
  await writeFile(path, typeof content === 'string' ? content : toYaml(content), { mode: 0o700 })
  return path
}

function kubeconfigFor(user: object, cluster: object = {}) {
  return {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [
      {
        name: 'test',
        cluster: { server: sandbox.server, 'certificate-authority-data': btoa(sandbox.ca!), ...cluster },
      },
    ],
    users: [{ name: 'test', user }],
  }
}

function connect(options: KubeconfigOptions): KubeClient {
  const client = new KubeClient(loadContext(options).cluster)
  onTestFinished(() => client.close())
  return client
}

async function connectAs(user: object, cluster?: object): Promise<KubeClient> {
  return connect({ kubeconfig: await write('config', kubeconfigFor(user, cluster)) })
}

async function whoIs(client: KubeClient): Promise<string | undefined> {
  const { status } = await client.requests.json<any>({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
  })
  return status.userInfo.username.split(':').at(-1)
}

async function expectBothToBe(name: string, ...files: string[]): Promise<void> {
  const kubeconfig = files.join(delimiter)
  expect(await whoIs(connect({ env: { KUBECONFIG: kubeconfig } }))).toBe(name)
  const theirs = await kubectl(['auth', 'whoami', '-o=jsonpath={.status.userInfo.username}'], { kubeconfig })
  expect(theirs.split(':').at(-1)).toBe(name)
}

function skipAhead(milliseconds: number): void {
  vi.setSystemTime(Date.now() + milliseconds)
  onTestFinished(() => void vi.useRealTimers())
}

describe('kubeconfig files', () => {
  test('the first file to define a name wins, and its paths are relative to it', async () => {
    const { contexts, users } = kubeconfigFor({ token: tokens.bob })
    await write('users/token', `${tokens.alice}\n`)
    await write('clusters/pki/ca.crt', sandbox.ca!)
    await expectBothToBe(
      'alice',
      join(folder, 'missing'),
      await write('empty', ''),
      await write('users/config', {
        'current-context': 'test',
        users: [{ name: 'test', user: { tokenFile: 'token' } }],
      }),
      await write('clusters/config', {
        'current-context': 'other',
        contexts,
        users,
        clusters: [
          { name: 'test', cluster: { server: sandbox.server, 'certificate-authority': 'pki/ca.crt' } },
        ],
      }),
    )
  })

  test('a file from Windows, with a byte order mark and CRLF', async () => {
    const text = `\ufeff${toYaml(kubeconfigFor({ token: tokens.bob })).replaceAll('\n', '\r\n')}`
    await expectBothToBe('bob', await write('config', text))
  })

  test('a client certificate in files', async () => {
    await write('me.crt', sandbox.user.clientCert!)
    await write('me.key', sandbox.user.clientKey!)
    await expectBothToBe(
      ADMIN,
      await write('config', kubeconfigFor({ 'client-certificate': 'me.crt', 'client-key': 'me.key' })),
    )
  })

  test('impersonation', async () => {
    const { clientCert, clientKey } = sandbox.user
    const user = { 'client-certificate-data': btoa(clientCert!), 'client-key-data': btoa(clientKey!) }
    await expectBothToBe(
      'carol',
      await write('config', kubeconfigFor({ ...user, as: 'carol', 'as-groups': ['a', 'b'] })),
    )
  })

  test("the server's certificate is checked, under the name that is asked for, unless told not to", async () => {
    const user = { token: tokens.alice }
    const stranger = { 'certificate-authority-data': btoa((await createAuthority()).ca) }
    await expect(whoIs(await connectAs(user, stranger))).rejects.toThrow(/certificate/)
    await expect(whoIs(await connectAs(user, { 'tls-server-name': 'other.test' }))).rejects.toThrow(
      /altnames/,
    )
    expect(await whoIs(await connectAs(user, { 'tls-server-name': 'kubernetes.default.svc' }))).toBe('alice')
    const unchecked = { 'certificate-authority-data': null, 'insecure-skip-tls-verify': true }
    expect(await whoIs(await connectAs(user, unchecked))).toBe('alice')
  })

  test('a wrong token says what to do', async () => {
    await expect(whoIs(await connectAs({ token: 'wrong' }))).rejects.toThrow(
      /at https:\S+ did not accept the credentials/,
    )
  })
})

describe('token files', () => {
  test("a pod's token is read again as it rotates", async () => {
    await write('token', tokens.alice)
    await write('ca.crt', sandbox.ca!)
    await write('namespace', 'lading\n')
    const { hostname, port } = new URL(sandbox.server)
    const env = { HOME: folder, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port }
    expect(loadContext({ env, serviceAccountFolder: folder }).namespace).toBe('lading')
    const client = connect({ env, serviceAccountFolder: folder })
    expect(await whoIs(client)).toBe('alice')

    await write('token', tokens.bob)
    skipAhead(61_000)
    expect(await whoIs(client)).toBe('bob')
  })

  test('a refused token is read again at once', async () => {
    const client = await connectAs({ tokenFile: await write('token', 'expired') })
    await expect(whoIs(client)).rejects.toMatchObject({ status: 401 })
    await write('token', tokens.bob)
    expect(await whoIs(client)).toBe('bob')
  })
})

describe('exec plugins', () => {
  const apiVersion = 'client.authentication.k8s.io/v1'

  /** A plugin that gives these answers in turn, the last one from then on, and notes each call. */
  async function plugin(...statuses: object[]) {
    const calls = await write('calls', '')
    for (const [index, status] of statuses.entries()) {
      await write(`answer-${index + 1}`, JSON.stringify({ apiVersion, kind: 'ExecCredential', status }))
    }
    await write(
      'bin/plugin',
      `#!/bin/sh
      printf '%s\\n' "$KUBERNETES_EXEC_INFO" | grep . >> "$1/calls"
      cat "$1/answer-$(grep -c . "$1/calls")" 2>/dev/null || cat "$1/answer-$LAST"`,
    )
    const env = [{ name: 'LAST', value: String(statuses.length) }]
    return {
      exec: { apiVersion, command: './bin/plugin', args: [folder], env, interactiveMode: 'Never' },
      calls: async () =>
        (await readFile(calls, 'utf8'))
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line)),
    }
  }

  test('it is told what kubectl tells it', async () => {
    const { exec, calls } = await plugin({ token: tokens.alice })
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'lading' } }]
    const config = kubeconfigFor({ exec: { ...exec, provideClusterInfo: true } }, { extensions })
    await expectBothToBe('alice', await write('config', config))
    const [ours, theirs] = await calls()
    expect(ours).toEqual(theirs)
  })

  test('one call serves all requests until its answer expires', async () => {
    const expirationTimestamp = new Date(Date.now() + 600_000).toISOString()
    const { exec, calls } = await plugin({ token: tokens.alice, expirationTimestamp }, { token: tokens.bob })
    const client = await connectAs({ exec })
    expect(await Promise.all([whoIs(client), whoIs(client)])).toEqual(['alice', 'alice'])
    expect(await whoIs(client)).toBe('alice')

    skipAhead(601_000)
    expect([await whoIs(client), await whoIs(client)]).toEqual(['bob', 'bob'])
    expect(await calls()).toHaveLength(2)
  })

  test('a 401 calls it once more, and it may then give a certificate', async () => {
    const certificate = {
      clientCertificateData: sandbox.user.clientCert,
      clientKeyData: sandbox.user.clientKey,
    }
    const { exec, calls } = await plugin({ token: 'revoked' }, certificate)
    const client = await connectAs({ exec })
    expect(await Promise.all([whoIs(client), whoIs(client), whoIs(client)])).toEqual([ADMIN, ADMIN, ADMIN])
    expect(await calls()).toHaveLength(2)
  })

  test.each([
    [
      { command: 'no-such-plugin', installHint: 'Ask for it.' },
      /"no-such-plugin" could not be run: .*ENOENT.*Ask for it\./,
    ],
    [{ command: 'sh', args: ['-c', 'exit 3'] }, /failed with exit code 3/],
    [{ command: 'echo', args: ['{"status": hunter'] }, /with a token or a client certificate\.$/],
    [{ command: 'true', interactiveMode: 'Always' }, /needs a terminal/],
  ])('%j is explained', async (exec, message) => {
    await expect(whoIs(await connectAs({ exec: { apiVersion, ...exec } }))).rejects.toThrow(message)
  })
})

describe('proxies', () => {
  const LOGIN = 'me:p%40ss'

  async function listen(server: net.Server): Promise<string> {
    onTestFinished(() => void server.close())
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return `127.0.0.1:${(server.address() as AddressInfo).port}`
  }

  /** Leads to the sandbox, whatever was asked for. */
  function relay(socket: Socket): void {
    const onward = net.connect(Number(new URL(sandbox.server).port), '127.0.0.1')
    socket
      .on('error', () => onward.destroy())
      .pipe(onward)
      .on('error', () => socket.destroy())
      .pipe(socket)
  }

  test('HTTP CONNECT, with a login', async () => {
    const asked: unknown[] = []
    const server = http.createServer().on('connect', (request, socket: Socket) => {
      if (request.headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) {
        socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n')
      } else {
        asked.push(request.url)
        socket.write('HTTP/1.1 200 OK\r\n\r\n')
        relay(socket)
      }
    })
    const address = await listen(server)
    const user = { token: tokens.alice }
    await expectBothToBe(
      'alice',
      await write('config', kubeconfigFor(user, { 'proxy-url': `http://${LOGIN}@${address}` })),
    )
    expect(asked.slice(0, 2)).toEqual([new URL(sandbox.server).host, new URL(sandbox.server).host])

    const refused = whoIs(await connectAs(user, { 'proxy-url': `http://${address}` }))
    await expect(refused).rejects.toThrow(`the proxy at ${address} answered 407`)
  })

  test('SOCKS5, with a login', async () => {
    const heard: string[][] = []
    async function handshake(socket: Socket): Promise<void> {
      const messages: string[] = []
      heard.push(messages)
      for (const answer of [
        [5, 2],
        [1, 0],
        [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
      ]) {
        messages.push((await once(socket, 'data'))[0].toString('latin1'))
        socket.write(Buffer.from(answer))
      }
      relay(socket)
    }
    const address = await listen(net.createServer((socket) => void handshake(socket)))
    const config = kubeconfigFor({ token: tokens.bob }, { 'proxy-url': `socks5://${LOGIN}@${address}` })
    await expectBothToBe('bob', await write('config', config))
    expect(heard[0]?.[1]).toContain('p@ss')
    expect(heard[0]).toEqual(heard[1])
  })

  test('a proxy in the environment is not used for loopback, as in kubectl', async () => {
    const address = await listen(net.createServer((socket) => socket.destroy()))
    vi.stubEnv('https_proxy', `http://${address}`).stubEnv('no_proxy', '').stubEnv('NO_PROXY', '')
    onTestFinished(() => void vi.unstubAllEnvs())
    expect(await whoIs(await connectAs({ token: tokens.bob }))).toBe('bob')
  })
})
