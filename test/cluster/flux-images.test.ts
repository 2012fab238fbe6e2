// Flux's image automation in the controller, driven by the real flux.
import { readFile } from 'node:fs/promises'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { run } from '../../src/system/process.ts'
import { startApiProxy } from '../support/api-proxy.ts'
import { useController } from '../support/controller.ts'
import { setHook } from '../support/courier.ts'
import { chartFiles, pullSecret, under } from '../support/flux-sources.ts'
import { flux, fluxNamespace, fluxObject, untilReady, untilSuspended } from '../support/flux.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo } from '../support/git.ts'
import { deployment, secret, yaml } from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { eventually } from '../support/wait.ts'
import { emptyFolder } from '../support/web-server.ts'

const proxy = await startApiProxy()
afterAll(() => proxy.close())
const controller = useController({ flux: true, kubeconfig: proxy.kubeconfigPath })
const LOGIN = { username: 'reader', password: 'open-sesame-123' }
const AUTHOR = { name: 'Bot', email: 'bot@example.com' }
const asked: string[] = []
const down = new Set<string>()
let registry, locked, git

beforeAll(async () => {
  const intercept = (request, response) => {
    asked.push(request.url)
    if ([...down].some((name) => request.url.includes(name))) response.writeHead(503).end()
  }
  ;[registry, locked, git] = await Promise.all([
    startRegistry({ intercept }),
    startRegistry({ auth: LOGIN, tls: true }),
    startGitServer({ auth: LOGIN }),
  ])
})
afterAll(() => Promise.all([registry, locked, git].map((server) => server.close())))

async function inNamespace(...tags: string[]) {
  const namespace = await fluxNamespace(controller)
  const { cluster } = controller
  const image = `${registry.host}/${namespace}/web`
  const push = (tag, options?) => registry.pushTag(`${namespace}/web:${tag}`, options)
  for (const tag of tags) await push(tag)
  const create = (kind, name, spec, metadata?) =>
    cluster.create(fluxObject(kind, name, spec, metadata), namespace)
  const get = (kind, name) => cluster.get(kind, namespace, name)
  const policy = (name, spec = {}) =>
    create('ImagePolicy', name, {
      imageRepositoryRef: { name: 'web' },
      policy: { semver: { range: '1.x' } },
      ...spec,
    })
  return {
    namespace,
    image,
    push,
    create,
    get,
    policy,
    add: (object) => cluster.create(object, namespace),
    marker: (suffix = '', name = 'web') => `# {"$imagepolicy": "${namespace}:${name}${suffix}"}`,
    ready: (kind, name, expected?) =>
      untilReady(controller, { kind, metadata: { namespace, name } }, expected),
    condition: (type, expected) =>
      eventually(async () => {
        const { conditions } = (await get('ImageUpdateAutomation', 'auto')).status
        expect(conditions).toContainEqual(expect.objectContaining({ type, ...expected }))
        return conditions.find((condition) => condition.type === type).message
      }),
    async flux(...args: string[]) {
      const [command = '', ...more] = args
      const { exitCode, stdout, stderr } = await flux(controller, [
        ...command.split(' '),
        ...more,
        '-n',
        namespace,
        '--timeout=60s',
      ])
      expect(exitCode, stderr).toBe(0)
      return stdout + stderr
    },
    /** A repository whose folder `live` is delivered here. */
    async deliver(files, spec = {}) {
      const repo = await createRepo(files)
      await cluster.create(secret('git', LOGIN), namespace)
      const source = {
        url: git.urlOf(repo),
        ref: { branch: 'main' },
        secretRef: { name: 'git' },
        interval: '1s',
      }
      await create('GitRepository', 'fleet', source)
      const sourceRef = { kind: 'GitRepository', name: 'fleet' }
      await create('Kustomization', 'apps', {
        sourceRef,
        path: './live',
        prune: true,
        targetNamespace: namespace,
        ...spec,
      })
      return repo
    },
    async automate(settings = {}, spec = {}) {
      await create('ImageRepository', 'web', { image })
      await this.ready('ImagePolicy', (await policy('web')).metadata.name)
      const sourceRef = { kind: 'GitRepository', name: 'fleet' }
      await create('ImageUpdateAutomation', 'auto', {
        sourceRef,
        git: { commit: { author: AUTHOR }, ...settings },
        ...spec,
      })
    },
  }
}

const withMarker = (object, marker) => yaml(object).replace(/(image: .*)/, `$1 ${marker}`)

test("a policy's new tag wakes its automation, also when the watch is behind the policy's own write", async ({
  onTestFinished,
}) => {
  const here = await inNamespace('1.0.0')
  const web = deployment('web', { image: `${here.image}:1.0.0`, replicas: 0 })
  const repo = await here.deliver({ 'live/web.yaml': withMarker(web, here.marker()) })
  await here.ready('Kustomization', 'apps')
  await here.automate()
  await here.ready('ImageUpdateAutomation', 'auto')

  const thaw = proxy.freezeWatches({ path: '/imagepolicies' })
  onTestFinished(thaw)
  await here.push('1.1.0')
  await here.flux('reconcile image repository web')
  await eventually(async () =>
    expect((await here.get('ImagePolicy', 'web')).status.latestRef.tag).toBe('1.1.0'),
  )
  thaw()
  await eventually(async () => expect(await repo.git('show', 'main:live/web.yaml')).toContain(':1.1.0'))
})

describe.concurrent("Flux's image automation", () => {
  test('made by the real flux, it takes a pushed tag to running pods and changes no other byte', async () => {
    const here = await inNamespace('1.0.0', '2.0.0')
    const { namespace, image, marker } = here
    const overlay = `\uFEFF# ours\r\nresources: [../base]\r\nimages:\r\n    -   name: web\r\n        newName: ${image}  ${marker(':name')}\r\n        newTag: '1.0.0'  ${marker(':tag')}\r\n`
    const repo = await here.deliver({
      'base/kustomization.yaml': 'resources: [web.yaml]\n',
      'base/web.yaml': yaml(deployment('web', { image: 'web' })),
      'live/kustomization.yaml': overlay,
    })
    const template =
      '{{ .AutomationObject }}:{{ range .Changed.Changes }} {{ .OldValue }} to {{ .NewValue }}{{ end }}'
    await here.flux(`create image repository web --image ${image} --interval 10m`)
    await here.flux('create image policy web --image-ref web --select-semver 1.x')
    await here.flux(
      'create image update auto --git-repo-ref fleet --checkout-branch main --author-name Bot --author-email bot@example.com --interval 10m',
      `--commit-template=${template}`,
    )
    const first = await repo.head()

    await here.flux('suspend image update auto')
    await untilSuspended(controller, await here.get('ImageUpdateAutomation', 'auto'))
    await here.push('1.10.0')
    await here.flux('reconcile image repository web')
    await here.flux('reconcile image policy web')
    const shown = await here.flux('get images all')
    expect(shown).toMatch(/imagerepository\/web.*True.*successful scan: found 3 tags with checksum \d+/)
    expect(shown).toContain(`Latest image tag for ${image} resolved to 1.10.0 (previously ${image}:1.0.0)`)
    const preview = await controller.cli(['image', 'list', '-o', 'json', '--flux-namespaces', namespace])
    expect(preview.stdout).toContain('is outside the range 1.x')
    expect(await repo.head()).toBe(first)

    await here.flux('resume image update auto')
    expect(await here.condition('ImagesRunning', { status: 'True' })).toMatch(
      /web:1\.10\.0: Deployment .* runs it in 1 pod/,
    )
    await here.condition('UpdateProved', { status: 'True' })
    expect(await repo.git('log', '--format=%an %s', `${first}..main`)).toBe(
      `Bot ${namespace}/auto: 1.0.0 to 1.10.0`,
    )
    expect(await repo.git('show', 'main:live/kustomization.yaml')).toBe(
      overlay.replace('1.0.0', '1.10.0').trim(),
    )
    const commit = await repo.head()
    expect((await here.get('ImageUpdateAutomation', 'auto')).status).toMatchObject({
      lastPushCommit: commit,
      observedSourceRevision: `main@sha1:${commit}`,
      observedPolicies: { web: { name: image, tag: '1.10.0' } },
    })
    await here.flux('reconcile image update auto')
    await eventually(async () =>
      expect(await here.flux('events --for ImageUpdateAutomation/auto')).toContain(
        `pushed commit '${commit.slice(0, 7)}' to branch 'main'`,
      ),
    )
  })

  test('a value that the chart never reads is not committed, the key that works is named, and the rest goes ahead', async () => {
    const here = await inNamespace('1.0.0', '1.1.0')
    const { image, marker } = here
    const chart = chartFiles('shop', '1.0.0', {
      'values.yaml': 'server: { build: 1.0.0 }\n',
      'templates/web.yaml': yaml(
        deployment('NAME', { image: 'IMAGE', pod: { annotations: { 'sandbox.lading.dev/fail': 'FAIL' } } }),
      )
        .replaceAll('NAME', '{{ .Release.Name }}')
        .replace('IMAGE', `"${image}:{{ .Values.server.build }}"`)
        .replace('FAIL', '{{ if eq .Values.server.build "1.0.0" }}""{{ else }}image-not-found{{ end }}'),
    })
    const release = (name, values) =>
      yaml(
        fluxObject('HelmRelease', name, {
          chart: { spec: { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'fleet' } } },
        }),
      ) + `  values:\n${values}`
    const files = {
      'live/dead.yaml': release('dead', `    image:\n      tag: 1.0.0 ${marker(':tag')}\n`),
      'live/sound.yaml': release('sound', `    server:\n      build: 1.0.0 ${marker(':tag')}\n`),
      'elsewhere/web.yaml': withMarker(deployment('web', { image: `${image}:1.0.0` }), marker()),
      'elsewhere/lost.yaml': `tag: 1.0.0 ${marker(':tag', 'nobody')}\n`,
    }
    const repo = await here.deliver({ ...under('chart', chart), ...files })
    await here.ready('HelmRelease', 'sound')
    await here.automate({}, { interval: '1s' })

    expect(await here.condition('UpdateRefused', { reason: 'IneffectiveKey' })).toMatch(
      /spec\.values\.image\.tag in live\/dead\.yaml:\d+ is not committed: the chart of HelmRelease \S+ never reads it\. Move the marker to the value server\.build$/,
    )
    expect(await repo.git('diff', '--name-only', 'main~1', 'main')).toBe(
      'elsewhere/web.yaml\nlive/sound.yaml',
    )
    expect(await here.condition('UpdateProved', { status: 'Unknown' })).toMatch(
      /^[^;]*elsewhere\/web\.yaml[^;]*no Kustomization or HelmRelease in this cluster reads/,
    )
    expect(await here.condition('MarkerIgnored', { status: 'True' })).toMatch(
      /lost\.yaml:1: .*nobody:tag" names no ImagePolicy/,
    )
    await here.condition('ImagesRunning', { status: 'False', reason: 'ImageNotFound' })

    await controller.cluster.edit('ImageUpdateAutomation', here.namespace, 'auto', {
      metadata: { annotations: { 'lading.dev/proof': 'report' } },
    })
    await here.condition('UpdateProved', {
      message: expect.stringMatching(/dead\.yaml.* without proof: .* never reads it/),
    })
    expect(await repo.git('diff', '--name-only', 'main~1', 'main')).toBe('live/dead.yaml')
  })

  test('polls that find nothing new write nothing, and a registry that is down changes nothing but a condition', async () => {
    const here = await inNamespace('1.0.0')
    const repo = await here.deliver({
      'live/web.yaml': withMarker(
        deployment('web', { image: `${here.image}:1.0.0`, replicas: 0 }),
        here.marker(),
      ),
    })
    await here.ready('GitRepository', 'fleet')
    await here.automate({}, { interval: '1s' })
    await controller.cluster.edit('ImageRepository', here.namespace, 'web', { spec: { interval: '1s' } })
    const versions = () =>
      Promise.all(
        [
          ['ImageRepository', 'web'],
          ['ImagePolicy', 'web'],
          ['ImageUpdateAutomation', 'auto'],
        ].map(async ([kind, name]) => (await here.ready(kind, name)).metadata.resourceVersion),
      )
    const before = await versions()
    const polls = () => asked.filter((url) => url.includes(here.namespace)).length
    const seen = polls()
    await eventually(() => expect(polls()).toBeGreaterThan(seen + 2))
    expect(await versions()).toEqual(before)

    down.add(here.namespace)
    await here.ready('ImageRepository', 'web', { status: 'False', reason: 'ReadOperationFailed' })
    expect((await here.ready('ImagePolicy', 'web')).status.latestRef.tag).toBe('1.0.0')
    await here.push('1.0.1')
    down.delete(here.namespace)
    await here.condition('ImagesRunning', { status: 'True', reason: 'InPlace' })
    expect(await repo.git('log', '--format=%s')).toBe('Update from image update automation\nAdd files')
  })

  test('a push branch and a refspec get one signed commit with its options, the delivered branch none, and a rollback follows', async () => {
    const here = await inNamespace('1.0.0', '1.1.0')
    const repo = await here.deliver({
      'live/web.yaml': withMarker(
        deployment('web', { image: `${here.image}:1.0.0`, replicas: 0 }),
        here.marker(),
      ),
    })
    const key = `${await emptyFolder()}/key`
    await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key], {
      env: { PATH: process.env.PATH },
      timeoutMs: 20_000,
      maxOutputBytes: 2 ** 16,
    })
    await here.add(secret('signing', { identity: await readFile(key, 'utf8') }))
    const signingKey = { type: 'ssh', secretRef: { name: 'signing' } }
    await setHook(repo, 'post-receive', 'echo "$GIT_PUSH_OPTION_0" >> options')
    const push = { branch: 'updates', refspec: 'refs/heads/updates:refs/for/main', options: { topic: 'a b' } }
    await here.automate({ commit: { author: AUTHOR, signingKey }, push })
    await here.condition('UpdateProved', { status: 'True' })
    await here.flux('reconcile image update auto')
    expect(await repo.git('rev-list', '--count', 'main..updates')).toBe('1')
    expect(await repo.git('rev-list', '--count', 'main')).toBe('1')
    expect(await repo.git('cat-file', 'commit', 'updates')).toContain('BEGIN SSH SIGNATURE')
    expect(await repo.git('rev-parse', 'refs/for/main')).toBe(await repo.git('rev-parse', 'updates'))
    expect(await readFile(`${repo.dir}/.git/options`, 'utf8')).toBe('topic=a b\n'.repeat(2))

    const policy = { semver: { range: '1.0.x' } }
    await controller.cluster.edit('ImagePolicy', here.namespace, 'web', { spec: { policy } })
    await here.condition('ImagesUpdated', { message: expect.stringMatching(/1\.1\.0 -> \S+:1\.0\.0/) })
    expect(await repo.git('diff', 'main', 'updates')).toBe('')
  })

  test('logins, certificates, exclusions, filters and digests', async () => {
    const here = await inNamespace()
    const image = `${locked.host}/team/app`
    for (const tag of ['main-9', 'main-10', 'main-11-debug', 'x.sig']) await locked.pushTag(`team/app:${tag}`)
    const digest = await locked.pushTag('team/app:latest')
    await here.add(pullSecret('pull', locked.host, LOGIN))
    await here.add(secret('ca', { 'ca.crt': locked.ca }))
    await here.add({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'puller' },
      imagePullSecrets: [{ name: 'pull' }],
    })
    const trusting = { image, certSecretRef: { name: 'ca' } }
    await here.create('ImageRepository', 'web', {
      ...trusting,
      secretRef: { name: 'pull' },
      exclusionList: ['-debug$'],
    })
    await here.create('ImageRepository', 'account', { ...trusting, serviceAccountName: 'puller' })
    await here.create('ImageRepository', 'stranger', trusting)
    await here.create('ImageRepository', 'absent', { ...trusting, serviceAccountName: 'absent' })
    await here.policy('build', {
      policy: { numerical: {} },
      filterTags: { pattern: String.raw`^main-(?P<n>\d+)`, extract: '$n' },
    })
    await here.policy('latest', {
      policy: { alphabetical: {} },
      filterTags: { pattern: '^latest$' },
      digestReflectionPolicy: 'Always',
      interval: '1s',
    })
    await here.policy('first', {
      policy: { alphabetical: {} },
      filterTags: { pattern: '^latest$' },
      digestReflectionPolicy: 'IfNotPresent',
    })
    await here.policy('none')
    await here.policy('broken', { filterTags: { pattern: '(' } })

    expect((await here.ready('ImageRepository', 'account')).status.lastScanResult.latestTags).toEqual([
      'main-9',
      'main-11-debug',
      'main-10',
      'latest',
    ])
    await here.ready('ImageRepository', 'stranger', { status: 'False', reason: 'ReadOperationFailed' })
    await here.ready('ImageRepository', 'absent', { status: 'False', reason: 'AuthenticationFailed' })
    await here.ready('ImagePolicy', 'none', {
      status: 'False',
      message: expect.stringMatching(/^no tag of .* fits/),
    })
    await here.ready('ImagePolicy', 'broken', { status: 'False', reason: 'InvalidPolicy' })
    expect((await here.ready('ImagePolicy', 'build')).status.latestRef).toEqual({
      name: image,
      tag: 'main-10',
    })
    expect((await here.ready('ImagePolicy', 'latest')).status.latestRef.digest).toBe(digest)
    await here.ready('ImagePolicy', 'first')
    const moved = await locked.pushTag('team/app:latest', { created: '2030-01-01T00:00:00Z' })
    await here.ready('ImagePolicy', 'latest', {
      message: expect.stringContaining(`with digest ${moved} (previously`),
    })
    await here.flux('reconcile image policy first')
    expect((await here.get('ImagePolicy', 'first')).status.latestRef.digest).toBe(digest)
  })

  test("another namespace's ImageRepository is used only as its accessFrom allows, and never under --no-cross-namespace-refs", async () => {
    const [owner, guest] = await Promise.all([inNamespace('1.0.0'), inNamespace()])
    const only = (name) => ({
      namespaceSelectors: [{ matchLabels: { 'kubernetes.io/metadata.name': name } }],
    })
    for (const [name, accessFrom] of Object.entries({
      open: only(guest.namespace),
      other: only('other'),
      closed: undefined,
    })) {
      await owner.create('ImageRepository', name, { image: owner.image, accessFrom })
      await guest.policy(name, { imageRepositoryRef: { name, namespace: owner.namespace } })
    }
    await guest.ready('ImagePolicy', 'open')
    for (const name of ['other', 'closed'])
      expect(
        (await guest.ready('ImagePolicy', name, { reason: 'AccessDenied' })).status.latestRef,
      ).toBeUndefined()

    await guest.create('ImageUpdateAutomation', 'auto', {
      sourceRef: { name: 'fleet', namespace: owner.namespace },
      git: { commit: { author: AUTHOR } },
    })
    const namespaces = `${owner.namespace},${guest.namespace}`
    const { stdout, stderr } = await controller.cli([
      'image',
      'list',
      '-o',
      'json',
      '--no-cross-namespace-refs',
      '--flux-namespaces',
      namespaces,
    ])
    expect(stdout + stderr).toMatch(
      /cannot access ImageRepository \S+open: references to other namespaces are not allowed/,
    )
    expect(stdout + stderr).toMatch(
      /cannot access GitRepository \S+fleet: references to other namespaces are not allowed/,
    )
  })
})

test("while Flux's own automation controller runs, its kind is left to it; the update that follows is followed across a restart", async () => {
  const here = await inNamespace('1.0.0', '1.1.0')
  const name = 'image-automation-controller'
  const labels = { 'app.kubernetes.io/component': name, 'app.kubernetes.io/part-of': 'flux' }
  await here.add(
    deployment(name, { metadata: { labels }, container: { args: ['--watch-all-namespaces=false'] } }),
  )
  const repo = await here.deliver({
    'live/web.yaml': withMarker(
      deployment('web', { image: `${here.image}:1.0.0`, replicas: 0 }),
      here.marker(),
    ),
  })
  await here.create('ImageRepository', 'early', { image: here.image })
  await eventually(() =>
    expect(controller.logs.map(({ reason }) => reason)).toContainEqual(
      expect.stringContaining(`Flux's ${name} is running`),
    ),
  )
  await here.automate()

  const { stdout } = await controller.cli([
    'image',
    'run',
    '--dry-run',
    '--no-cross-namespace-refs',
    '--flux-namespaces',
    here.namespace,
  ])
  expect(stdout).not.toContain('not proved')
  expect(stdout).toMatch(/^\+ +- image: \S+:1\.1\.0 #|^\+ +image: \S+:1\.1\.0 #/m)
  const { metadata, status } = await here.get('ImageUpdateAutomation', 'auto')
  expect([metadata.finalizers, status]).toEqual([undefined, { observedGeneration: -1 }])
  expect(await repo.git('rev-list', '--count', 'main')).toBe('1')

  const edit = (kind, called, spec) => controller.cluster.edit(kind, here.namespace, called, { spec })
  await here.ready('Kustomization', 'apps')
  await untilSuspended(controller, await edit('Kustomization', 'apps', { suspend: true }))
  await edit('Deployment', name, { replicas: 0 })
  await here.condition('ImagesRunning', { message: expect.stringContaining('still has 1.0.0') })

  const policy = await here.get('ImagePolicy', 'web')
  await controller.restart('SIGTERM')
  await edit('Kustomization', 'apps', { suspend: false })
  await here.condition('ImagesRunning', {
    status: 'True',
    message: expect.stringContaining('scaled to zero'),
  })
  expect(await here.get('ImagePolicy', 'web')).toEqual(policy)
  expect(await repo.git('rev-list', '--count', 'main')).toBe('2')
  const listed = await controller.cli(['image', 'list', '--flux-namespaces', here.namespace])
  expect(listed.stdout).toMatch(
    new RegExp(
      `Last update +1.0.0 to 1.1.0, .*live/web.yaml:\\d+, commit ${(await repo.head()).slice(0, 7)}`,
    ),
  )
})
