// Finds the cluster as kubectl does.
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { z } from 'zod'
import { Failure, messageOf } from '../delivery/failure.ts'
import { decodeText, parseYaml } from '../manifest/yaml.ts'
import type { ClusterConfig, ExecConfig, UserConfig } from './config.ts'

export interface KubeconfigOptions {
  kubeconfig?: string
  context?: string
  env?: NodeJS.ProcessEnv
  /** Where a pod's token is mounted. */
  serviceAccountFolder?: string
}

export interface Context {
  cluster: ClusterConfig
  /** The context's namespace, or the pod's own. */
  namespace?: string
}

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined)
const list = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])

const clusterSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  extensions: list(z.object({ name: z.string(), extension: z.unknown().optional() })),
})
const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: list(z.string()),
  env: list(z.object({ name: z.string(), value: z.string() })),
  installHint: text,
  provideClusterInfo: z.boolean().optional(),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).optional(),
})
const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': list(z.string()),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: execSchema.nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.object({ 'id-token': text }).nullish() }).nullish(),
})
const fileSchema = z.object({
  'current-context': text,
  clusters: list(z.object({ name: z.string(), cluster: clusterSchema })),
  users: list(z.object({ name: z.string(), user: userSchema.nullish() })),
  contexts: list(
    z.object({ name: z.string(), context: z.object({ cluster: text, user: text, namespace: text }) }),
  ),
})

type Kubeconfig = z.output<typeof fileSchema> & { path: string }

export function loadContext(options: KubeconfigOptions = {}): Context {
  const env = options.env ?? process.env
  const candidates = (env.KUBECONFIG || join(env.HOME ?? homedir(), '.kube', 'config')).split(delimiter)
  const paths = options.kubeconfig ? [options.kubeconfig] : candidates.filter((path) => existsSync(path))
  const files = paths.map(readKubeconfig)

  const name = options.context || files.find((file) => file['current-context'])?.['current-context']
  if (name) return contextNamed(name, files)

  const inPod = inCluster(
    env,
    options.serviceAccountFolder ?? '/var/run/secrets/kubernetes.io/serviceaccount',
  )
  if (inPod) return inPod
  throw new Failure(
    paths.length > 0
      ? `No current context is set in ${paths.join(', ')}. Choose one with --context.`
      : `No kubeconfig was found at ${candidates.join(', ')}. Give one with --kubeconfig or KUBECONFIG, or try Lading on a local cluster with "lading up".`,
  )
}

/** The current context of a kubeconfig that a tenant wrote, which must not make Lading read its own files. */
export function selfContained(content: string): ClusterConfig {
  let value: unknown
  try {
    value = parseYaml(content, 'kubeconfig')[0]?.value
  } catch {
    // The parser's message would quote the text, which holds credentials.
    throw new Failure('It is not valid YAML.')
  }
  const file = toKubeconfig(value, 'It')
  const [path] = [
    ...file.clusters.flatMap(({ cluster }) =>
      cluster['certificate-authority'] ? 'certificate-authority' : [],
    ),
    ...(['tokenFile', 'client-certificate', 'client-key'] as const).filter((field) =>
      file.users.some(({ user }) => user?.[field]),
    ),
  ]
  if (path) throw new Failure(`It names a file in ${path}. Put the content in the kubeconfig itself.`)
  if (!file['current-context']) throw new Failure('It has no current-context.')
  const { cluster } = contextNamed(file['current-context'], [file])
  const url = URL.parse(cluster.server)
  if (!url || url.username || url.password || !/^https?:$/.test(url.protocol))
    throw new Failure('Its server must be an https:// URL with no login in it.')
  return cluster
}

function readKubeconfig(path: string): Kubeconfig {
  return toKubeconfig(parseYaml(readText(path, 'the kubeconfig'), path)[0]?.value, path)
}

function toKubeconfig(value: unknown, path: string): Kubeconfig {
  const parsed = fileSchema.safeParse(value ?? {})
  if (parsed.success) return { ...parsed.data, path }
  const [issue] = parsed.error.issues
  throw new Failure(
    `${path} is not a valid kubeconfig: ${issue?.path.join('.') || 'the file'}: ${issue?.message}`,
  )
}

function contextNamed(name: string, files: Kubeconfig[]): Context {
  // Of several files the first to define a name wins, and its paths are relative to that file.
  const find = <Entry extends { name: string }>(
    what: string,
    wanted: string | undefined,
    entriesOf: (file: Kubeconfig) => Entry[],
  ): Entry & { folder: string } => {
    const entries = files.flatMap((file) =>
      entriesOf(file).map((entry) => ({ ...entry, folder: dirname(file.path) })),
    )
    const entry = entries.find((candidate) => candidate.name === wanted)
    if (entry) return entry
    const known = entries.map((other) => other.name).join(', ') || 'none'
    throw new Failure(`The kubeconfig has no ${what} named "${wanted ?? ''}". It has: ${known}.`)
  }

  const { context } = find('context', name, (file) => file.contexts)
  const { cluster, folder } = find('cluster', context.cluster, (file) => file.clusters)
  const user = context.user ? find('user', context.user, (file) => file.users) : undefined
  if (!cluster.server) throw new Failure(`The cluster "${context.cluster}" in the kubeconfig has no server.`)
  const extension = cluster.extensions.find((entry) => entry.name === 'client.authentication.k8s.io/exec')

  return {
    namespace: context.namespace,
    cluster: {
      server: cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`,
      ca: pem(cluster['certificate-authority-data'], cluster['certificate-authority'], folder),
      insecure: cluster['insecure-skip-tls-verify'] ?? false,
      serverName: cluster['tls-server-name'],
      proxyUrl: cluster['proxy-url'],
      user: user?.user ? toUser(user.user, user.folder, extension?.extension) : {},
    },
  }
}

function toUser(user: z.output<typeof userSchema>, folder: string, clusterConfig: unknown): UserConfig {
  const provider = user['auth-provider']
  if (provider && !provider.config?.['id-token']) {
    throw new Failure(
      `The kubeconfig's auth-provider "${provider.name}" is not supported. Use its exec plugin.`,
    )
  }
  return {
    token: user.token ?? provider?.config?.['id-token'],
    tokenFile: user.tokenFile && resolve(folder, user.tokenFile),
    username: user.username,
    password: user.password,
    clientCert: pem(user['client-certificate-data'], user['client-certificate'], folder),
    clientKey: pem(user['client-key-data'], user['client-key'], folder),
    exec: user.exec ? toExec(user.exec, folder, clusterConfig) : undefined,
    impersonate: user.as
      ? { user: user.as, uid: user['as-uid'], groups: user['as-groups'], extra: user['as-user-extra'] ?? {} }
      : undefined,
  }
}

function toExec(exec: z.output<typeof execSchema>, folder: string, clusterConfig: unknown): ExecConfig {
  return {
    ...exec,
    command: exec.command.includes('/') ? resolve(folder, exec.command) : exec.command,
    env: Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    clusterConfig,
  }
}

function inCluster(env: NodeJS.ProcessEnv, folder: string): Context | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env
  const tokenFile = join(folder, 'token')
  if (!host || !port || !existsSync(tokenFile)) return undefined
  return {
    namespace: readText(join(folder, 'namespace'), "the pod's namespace").trim(),
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      ca: readText(join(folder, 'ca.crt'), "the cluster's certificate"),
      user: { tokenFile },
    },
  }
}

function pem(base64: string | undefined, file: string | undefined, folder: string): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString()
  return file && readText(resolve(folder, file), 'a file that the kubeconfig names')
}

function readText(path: string, what: string): string {
  try {
    return decodeText(readFileSync(path))
  } catch (cause) {
    throw new Failure(`Cannot read ${what}: ${messageOf(cause)}`, { cause })
  }
}
