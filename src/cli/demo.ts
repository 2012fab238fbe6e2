// The story that `lading up` tells when it is given nothing to apply. Every line it prints is read from the cluster.
import { cp, readFile, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { LOCAL_CLUSTER } from '../delivery/delivery.ts'
import { Failure } from '../delivery/failure.ts'
import { statusOf } from '../dialects/argocd/app-status.ts'
import { APPLICATIONS, CASCADE_FINALIZER, REFRESH } from '../dialects/argocd/kinds.ts'
import type { KubeClient } from '../kube/client.ts'
import { DEPLOYMENTS } from '../kube/resources.ts'
import { numberAt, textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { pause } from '../system/async.ts'
import { scratchFolder } from '../system/folders.ts'
import { run } from '../system/process.ts'
import type { Narrator } from './narrate.ts'
import { print, shellWord, shortRevision, styled } from './output.ts'

const WEB = { namespace: 'shop', name: 'web' }
const APPS = ['web', 'cache']
const STEP_LIMIT_MS = 120_000

/** Gives tips on what to try next. */
export async function runDemo(
  client: KubeClient,
  namespace: string,
  narrator: Narrator,
  signal: AbortSignal,
): Promise<string[]> {
  const until = async (what: string, isSo: () => boolean | Promise<boolean>): Promise<void> => {
    for (const deadline = Date.now() + STEP_LIMIT_MS; !(await isSo()); await pause(20)) {
      signal.throwIfAborted()
      if (Date.now() > deadline) throw new Failure(`the demo gave up waiting for ${what}`)
    }
  }
  const delivered = (revision: string): Promise<void> =>
    until(`commit ${shortRevision(revision)} to arrive`, () =>
      APPS.every((name) => isSettledAt(narrator.application(name), revision)),
    )
  const web = (): Promise<KubeObject | undefined> => client.get(DEPLOYMENTS, WEB)
  const showWeb = async (): Promise<void> => {
    const live = await web()
    const image = textAt(live, 'spec', 'template', 'spec', 'containers', 0, 'image')
    print(
      `  Deployment shop/web runs ${image}, with ${numberAt(live, 'status', 'readyReplicas')} replicas ready.`,
    )
  }

  const repository = join(scratchFolder(), 'shop')
  await cp(join(createRequire(import.meta.url).resolve('lading/package.json'), '..', 'demo'), repository, {
    recursive: true,
  })
  await git(repository, 'init', '--initial-branch=main')
  // So that the reader's own commits need no set-up either.
  await git(repository, 'config', 'user.name', 'Lading demo')
  await git(repository, 'config', 'user.email', 'demo@lading.invalid')
  const first = await commit(repository, 'Open the shop')
  heading('1. Deliver a Kustomize folder and a Helm chart from a local Git repository')
  await Promise.all(APPS.map((name) => client.create(APPLICATIONS, application(name, namespace, repository))))
  await delivered(first)
  await showWeb()

  const file = join(repository, 'web', 'kustomization.yaml')
  await writeFile(file, (await readFile(file, 'utf8')).replace('newTag: 1.0.0', 'newTag: 1.1.0'))
  const second = await commit(repository, 'Release web 1.1.0')
  heading(`\n2. Commit a change: ${shortRevision(second)} "Release web 1.1.0"`)
  await client.patch(
    APPLICATIONS,
    { namespace, name: 'web' },
    { metadata: { annotations: { [REFRESH]: 'normal' } } },
  )
  await delivered(second)
  await showWeb()

  heading('\n3. Scale the Deployment to 5 by hand')
  const edited = Date.now()
  await client.patch(DEPLOYMENTS, WEB, { spec: { replicas: 5 } }, { fieldManager: 'by-hand' })
  await until('the hand edit to be undone', async () => numberAt(await web(), 'spec', 'replicas') !== 5)
  const undoneIn = Date.now() - edited
  await until('the Deployment to settle', async () => {
    const live = await web()
    return (
      numberAt(live, 'status', 'observedGeneration') === live?.metadata.generation &&
      numberAt(live, 'status', 'replicas') === 2
    )
  })
  await delivered(second)
  print(`  Lading put it back to ${numberAt(await web(), 'spec', 'replicas')} in ${undoneIn} ms.`)

  return [`Commit in ${shellWord(repository)}, and the change shows here within seconds.`]
}

function heading(text: string): void {
  print(styled('bold', text))
}

function isSettledAt(app: KubeObject | undefined, revision: string): boolean {
  const { sync, health } = app ? statusOf(app) : {}
  return (
    !app?.operation && sync?.revision === revision && sync.status === 'Synced' && health?.status === 'Healthy'
  )
}

function application(name: string, namespace: string, repository: string): KubeObject {
  return {
    apiVersion: APPLICATIONS.apiVersion,
    kind: APPLICATIONS.kind,
    metadata: { name, namespace, finalizers: [CASCADE_FINALIZER] },
    spec: {
      project: 'default',
      source: { repoURL: pathToFileURL(repository).href, targetRevision: 'main', path: name },
      destination: { server: LOCAL_CLUSTER, namespace: WEB.namespace },
      syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
    },
  }
}

async function commit(repository: string, message: string): Promise<string> {
  await git(repository, 'add', '--all')
  await git(repository, 'commit', '--message', message)
  return git(repository, 'rev-parse', 'HEAD')
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  // The reader's own settings might sign commits or run hooks.
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' }
  const { exitCode, stdout, stderr } = await run('git', args, {
    cwd,
    env,
    timeoutMs: 30_000,
    maxOutputBytes: 2 ** 20,
  })
  if (exitCode !== 0) throw new Failure(`git ${args[0]} failed: ${stderr.trim()}`)
  return stdout.toString().trim()
}
