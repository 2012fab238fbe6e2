// Argo CD Image Updater's annotations and resource, against a real registry, Git server and control plane.
import { execFileSync } from 'node:child_process'
import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { countRenderers } from '../../bench/images/renderers.ts'
import { REFRESH } from '../../src/dialects/argocd/kinds.ts'
import { askingRefresh, refreshIn } from '../../src/dialects/argocd/refresh.ts'
import { mergePatch } from '../../src/manifest/json.ts'
import { start } from '../../src/system/process.ts'
import { createNamespace, uniqueName } from '../support/cluster.ts'
import { LADING } from '../support/command.ts'
import { TestController, useController } from '../support/controller.ts'
import { startForge } from '../support/forge.ts'
import { startGitServer } from '../support/git-server.ts'
import { createRepo } from '../support/git.ts'
import { chart, crd, deployment, secret, within, yaml } from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { eventually } from '../support/wait.ts'

const LOGIN = { username: 'robot', password: 'git-password-never-shown' }
const WARNING = 'ImageUpdateWarning'
const [registry, git] = await Promise.all([startRegistry(), startGitServer({ auth: LOGIN })])
const tenant = uniqueName('tenant')
const controller = useController()
beforeAll(() =>
  Promise.all([
    controller.addSecret('repo-creds', 'git', { url: git.origin, ...LOGIN }),
    controller.configure('argocd-cmd-params-cm', { 'application.namespaces': `${tenant}*` }),
    controller.configure('argocd-image-updater-config', { interval: '1h' }),
  ]),
)
afterAll(() => Promise.all([registry.close(), git.close()]))

async function newImage(on = registry) {
  const repository = `shop/${uniqueName('web')}`
  const push = (tag, options?) => on.pushTag(`${repository}:${tag}`, options)
  await push('1.0.0')
  return { name: `${on.host}/${repository}`, repository, push }
}

function annotated(settings) {
  const entries = Object.entries(settings).map(([key, value]) => [
    `argocd-image-updater.argoproj.io/${key}`,
    value,
  ])
  return { metadata: { annotations: Object.fromEntries(entries) } }
}

async function deliver(files, settings, patch = {}, server = git) {
  const repo = files.commit ? files : await createRepo(files)
  const source = { spec: { source: { repoURL: server.urlOf(repo) } } }
  return controller.deliver(repo, mergePatch(mergePatch(source, annotated(settings)), patch))
}

function ordinaryChart(image, options = {}) {
  return chart('web', {
    'values.yaml': `# What runs.\r\nimage:\r\n  repository: ${image}\r\n  tag: "1.0.0" # moved by the updater\r\nreplicas: 1\r\n`,
    'templates/web.yaml': yaml(
      deployment('web', { image: '{{ .Values.image.repository }}:{{ .Values.image.tag }}', ...options }),
    ),
  })
}

function kustomized(image, options = {}) {
  return {
    'kustomization.yaml': 'resources: [web.yaml]\n',
    'web.yaml': yaml(deployment('web', { image: `${image}:1.0.0`, ...options })),
  }
}

function event(app, text) {
  return eventually(async () => {
    const events = await app.events()
    expect(events).toContainEqual(expect.stringContaining(text))
    return events.filter((line) => line.includes(text))
  })
}

function runs(app, image) {
  return eventually(async () =>
    expect((await app.live('Deployment', 'web')).spec.template.spec.containers[0].image).toBe(image),
  )
}

async function imageUpdater(spec, namespace = controller.namespace) {
  const name = uniqueName('updater')
  const apiVersion = 'argocd-image-updater.argoproj.io/v1alpha1'
  await controller.cluster.create({ apiVersion, kind: 'ImageUpdater', metadata: { name }, spec }, namespace)
  const get = () => controller.cluster.get('ImageUpdater', namespace, name)
  return {
    get,
    refresh: () =>
      controller.cluster.edit('ImageUpdater', namespace, name, {
        metadata: { annotations: { 'argocd.argoproj.io/refresh': uniqueName('now') } },
      }),
    until: (expected) =>
      eventually(async () => {
        const { status } = await get()
        const conditions = Object.fromEntries(status.conditions.map((one) => [one.type, one]))
        expect({ ...status, ...conditions }).toMatchObject(expected)
        return status
      }),
  }
}

describe.concurrent('a pushed tag reaches the cluster', () => {
  test('through a Kustomize overlay', async () => {
    const image = await newImage()
    const overlay = `resources: [../base]\nimages:\n  - name: ${image.name} # pinned\n    newTag: 1.0.0\n`
    const app = await deliver(
      { ...within('base', kustomized(image.name)), 'prod/kustomization.yaml': overlay },
      { 'image-list': `${image.name}:1.x`, 'write-back-method': 'git', 'write-back-target': 'kustomization' },
      { spec: { source: { path: 'prod' } } },
    )
    await runs(app, `${image.name}:1.0.0`)
    await Promise.all([image.push('2.0.0'), image.push('1.1.0')])
    await app.refresh()

    await event(app, `Normal UpdateArrived ${image.name}:1.1.0 is running`)
    await runs(app, `${image.name}:1.1.0`)
    expect(await app.repo.git('show', 'main:prod/kustomization.yaml')).toBe(
      overlay.replace('1.0.0', '1.1.0').trim(),
    )
    expect(await app.repo.git('log', '-1', '--format=%an <%ae>%n%B')).toBe(
      `argocd-image-updater <noreply@argoproj.io>\nbuild: automatic update of ${app.name}\n\nupdates image ${image.repository} tag '1.0.0' to '1.1.0'`,
    )
  })

  test("through an ordinary chart's values file", async () => {
    const image = await newImage()
    const files = ordinaryChart(image.name)
    const app = await deliver(files, {
      'image-list': `web=${image.name}`,
      'write-back-method': 'git',
      'write-back-target': 'helmvalues',
    })
    await image.push('1.10.0')
    await app.refresh()

    await runs(app, `${image.name}:1.10.0`)
    expect(await app.repo.git('show', 'main:values.yaml')).toBe(
      files['values.yaml'].replace('1.0.0', '1.10.0').trim(),
    )
  })

  test('through a chart whose only object is a custom resource with its tag under another key', async () => {
    const image = await newImage()
    const group = `${uniqueName('run')}.test`
    await controller.cluster.create(crd(group, 'RunService'))
    const service = {
      apiVersion: `${group}/v1`,
      kind: 'RunService',
      metadata: { name: 'orders' },
      spec: {
        region: '{{ .Values.region }}',
        containers: [{ image: `${image.name}:{{ .Values.service.version }}` }],
      },
    }
    const app = await deliver(
      chart('orders', {
        'values.yaml': 'region: none\nservice:\n  version: 1.0.0\n',
        'templates/service.yaml': yaml(service),
      }),
      {
        'image-list': `orders=${image.name}`,
        'orders.update-strategy': 'newest-build',
        'orders.allow-tags': 'regexp:^[0-9a-f]{7}$',
        'write-back-method': 'git',
      },
      { spec: { source: { helm: { parameters: [{ name: 'region', value: 'north' }] } } } },
    )
    await image.push('fffffff', { created: '2024-01-01T00:00:00Z' })
    await image.push('1234e56', { created: '2024-02-01T00:00:00Z' })
    await app.refresh()

    await event(app, `UpdateArrived ${image.name}:1234e56`)
    const { spec } = await app.live(`${group}/RunService`, 'orders')
    expect(spec).toEqual({ region: 'north', containers: [{ image: `${image.name}:1234e56` }] })
    expect(await app.repo.git('show', `main:.argocd-source-${app.name}.yaml`)).toContain('service.version')

    await app.patch({ spec: { source: { helm: { parameters: [{ name: 'region', value: 'south' }] } } } })
    await eventually(async () =>
      expect(JSON.stringify((await app.status()).conditions)).toMatch(/region.*gives it another value/),
    )
    await controller.cluster.delete('CustomResourceDefinition', undefined, `runservices.${group}`)
  })
})

describe.concurrent('an annotated Application', () => {
  test('asks for a refresh of its own after a commit, which one that is under way may have missed', async () => {
    const image = await newImage()
    await image.push('1.1.0')
    const waiting = askingRefresh(undefined, 'hard')
    // Nothing answers the refresh of an Application that is skipped.
    const annotations = { ...waiting, 'argocd.argoproj.io/skip-reconcile': 'true' }
    const settings = { 'image-list': image.name, 'write-back-method': 'git' }
    const app = await deliver(kustomized(image.name), settings, { metadata: { annotations } })

    await event(app, 'ImagesUpdated')
    const after = (await app.get()).metadata.annotations
    expect(after[REFRESH]).toBe('hard')
    expect(refreshIn(after)).not.toBe(refreshIn(waiting))
  })

  test('stops committing an update that keeps being undone', async () => {
    const image = await newImage()
    await image.push('1.1.0')
    const files = kustomized(image.name, { replicas: 0 })
    const app = await deliver(files, {
      'image-list': image.name,
      'write-back-method': 'git',
      'write-back-target': 'kustomization',
    })
    for (let times = 1; times <= 3; times++) {
      await eventually(async () => {
        const { annotations } = (await app.get()).metadata
        expect(await app.repo.git('rev-list', '--count', 'main')).toBe(String(2 * times))
        expect(annotations['lading.dev/image-updates']).toContain(await app.repo.head())
        expect(annotations[REFRESH]).toBeUndefined()
      })
      await app.repo.commit({ ...files, 'undone.txt': String(times) })
      await app.refresh()
    }
    await app.condition(WARNING, 'UpdateUndone')
    expect(await app.repo.git('rev-list', '--count', 'main')).toBe('7')
  })

  test('says which key would work, commits nothing, and is updated once that is mended', async () => {
    const image = await newImage()
    await image.push('1.1.0')
    const app = await deliver(ordinaryChart(image.name, { replicas: 0 }), {
      'image-list': `web=${image.name}`,
      'web.helm.image-tag': 'web.tag',
      'write-back-method': 'git',
    })
    const head = await app.repo.head()
    expect(await app.condition(WARNING, 'IneffectiveKey')).toContain('"image.tag" would work')
    await app.settled()
    await app.refresh()
    await app.condition(WARNING, 'IneffectiveKey')
    expect(await event(app, 'Warning IneffectiveKey')).toHaveLength(1)
    expect(await app.repo.head()).toBe(head)

    await app.patch(annotated({ 'web.helm.image-tag': 'image.tag' }))
    await runs(app, `${image.name}:1.1.0`)
    expect((await app.settled()).conditions).toBeUndefined()
  })

  test('has one image updated while the registry of another is down, and is followed to a root cause', async () => {
    const [image, gone] = await Promise.all([newImage(), startRegistry()])
    await Promise.all([image.push('1.1.0'), gone.close()])
    const crashing = { pod: { annotations: { 'sandbox.lading.dev/fail': 'crash' } } }
    const app = await deliver(
      {
        ...kustomized(image.name, crashing),
        'kustomization.yaml': 'resources: [web.yaml, idle.yaml]\n',
        'idle.yaml': yaml(deployment('idle', { image: `${gone.host}/idle:1.0.0`, replicas: 0 })),
      },
      { 'image-list': `${gone.host}/idle, ${image.name}` },
    )
    await app.condition(WARNING, `RegistryUnavailable: ${gone.host}/idle`)
    expect(await app.condition(WARNING, `UpdateFailing: ${image.name}:1.1.0`)).toContain('CrashLoop')
    expect((await app.get()).spec.source.kustomize.images).toEqual([`${image.name}:1.1.0`])
    await app.startDeleting()
  })

  test('keeps an edit that is made while its update is being worked out', async () => {
    let edit: (() => Promise<unknown>) | undefined
    const slow = await startRegistry({ intercept: () => edit?.() })
    const image = await newImage(slow)
    const app = await deliver(ordinaryChart(image.name, { replicas: 0 }), {})
    await image.push('1.1.0')
    const mine = { name: 'replicas', value: '2' }
    edit = () => {
      edit = undefined
      return app.patch({ spec: { source: { helm: { parameters: [mine] } } } })
    }
    await app.patch(annotated({ 'image-list': image.name }))

    await event(app, 'ImagesUpdated')
    expect((await app.get()).spec.source.helm.parameters).toEqual([
      mine,
      { name: 'image.tag', value: '1.1.0', forceString: true },
    ])
    await slow.close()
  })

  test('pushes to a branch from a template, with the login of a Secret', async () => {
    const [image, repo] = [await newImage(), await createRepo()]
    await Promise.all([image.push('1.1.0'), repo.commit(kustomized(image.name))])
    const name = uniqueName('login')
    await controller.cluster.create(
      secret(name, { ...LOGIN, password: 'a-wrong-password' }),
      controller.namespace,
    )
    const head = await repo.head()
    const app = await deliver(repo, {
      'image-list': `web=${image.name}`,
      'write-back-method': `git:secret:${controller.namespace}/${name}`,
      'git-branch': 'main:update{{range .Images}}-{{.Alias}}-{{.NewTag}}{{end}}',
    })
    expect(await app.condition(WARNING, 'WriteBackFailed')).not.toContain('a-wrong-password')

    await controller.cluster.edit('Secret', controller.namespace, name, { stringData: LOGIN })
    await app.refresh()
    await event(app, 'to be merged')
    expect(await repo.head()).toBe(head)
    expect(await repo.git('diff', 'main', 'update-web-1.1.0')).toContain(`${image.name}:1.1.0`)
  })
})

test.concurrent('the updater runs alone, and leaves the status to whatever delivers', async () => {
  const [own, renderers] = await Promise.all([startRegistry(), countRenderers()])
  const image = await newImage(own)
  const alone = new TestController()
  Object.assign(alone, { cluster: controller.cluster, namespace: await createNamespace('alone') })
  const status = { sync: { status: 'Synced' }, conditions: [{ type: 'SyncError', message: 'from Argo CD' }] }
  const app = await alone.deliver(kustomized(image.name), {
    ...annotated({ 'image-list': `${image.name}, absent` }),
    spec: { project: await alone.addProject() },
    status,
  })
  const flags = [
    '--image-interval=1s',
    '--allow-local-repos',
    '--flux-namespaces=',
    `--kubeconfig=${alone.cluster.kubeconfig}`,
  ]
  const child = start(process.execPath, [LADING, 'image', 'run', '-n', alone.namespace, ...flags], {
    env: { ...process.env, ...renderers.env },
  }).process
  child.stderr.resume()
  try {
    await app.until({
      ...status,
      conditions: [...status.conditions, { message: expect.stringContaining('NotInSource: absent') }],
    })
    await image.push('1.1.0')
    await event(app, 'ImagesUpdated')
    expect((await app.get()).spec.source.kustomize.images).toEqual([`${image.name}:1.1.0`])

    const [started, { listings }] = [renderers.started(), own.counts]
    await eventually(() => expect(own.counts.listings).toBeGreaterThan(listings + 1))
    expect(started).toBeGreaterThan(0)
    expect(renderers.started()).toBe(started)

    await app.patch(annotated({ 'image-list': null }))
    await app.until(status)
  } finally {
    child.kill()
  }
  expect(await once(child, 'exit')).toEqual([0, null])
  await own.close()
})

describe.concurrent('an ImageUpdater', () => {
  test.for(['gitlab', 'github'] as const)(
    'opens one pull request on %s, and follows it once it is merged',
    async (kind) => {
      const image = await newImage()
      await image.push('1.1.0')
      const repo = await createRepo(kustomized(image.name, { replicas: 0 }))
      const forge = await startForge(kind, repo)
      await controller.addSecret('repository', kind, { url: forge.url, ...forge.credentials })
      const app = await controller.deliver(repo, { spec: { source: { repoURL: forge.url } } })
      const updater = await imageUpdater({
        writeBackConfig: {
          method: 'git',
          gitConfig: { branch: 'main', pullRequest: { [kind]: {}, labels: ['images'] } },
        },
        applicationRefs: [{ namePattern: app.name, images: [{ alias: 'web', imageName: image.name }] }],
      })
      await updater.until({ recentUpdates: [{ newVersion: '1.1.0' }] })
      await updater.refresh()
      await updater.until({ Ready: { message: 'Reconciled 1 applications, 0 images updated.' } })
      const head = expect.stringMatching(/^image-updater-[\da-f]{8}-[\da-f]{64}$/)
      expect(forge.pullRequests).toMatchObject([
        { base: 'main', head, labels: ['images'], title: `build: automatic update of ${app.name}` },
      ])

      await repo.git('update-ref', 'refs/heads/main', forge.pullRequests[0].head)
      await app.refresh()
      await event(app, `UpdateArrived ${image.name}:1.1.0`)
      await forge.close()
    },
  )

  test('takes only a signed image, also for annotations', async () => {
    const image = await newImage()
    const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
    await registry.signImage(image.repository, await image.push('1.1.0'), privateKey)
    await image.push('1.2.0')
    const [name, secretName] = [uniqueName('signed'), uniqueName('cosign')]
    await controller.cluster.create(
      secret(secretName, { key: publicKey.export({ type: 'spki', format: 'pem' }) }),
      controller.namespace,
    )
    const updater = await imageUpdater({
      imagesVerification: { cosignKey: { secretName, key: 'key' } },
      applicationRefs: [{ namePattern: name, useAnnotations: true }],
    })
    await updater.until({ applicationsMatched: 0 })
    await deliver(
      kustomized(image.name, { replicas: 0 }),
      { 'image-list': image.name },
      { metadata: { name } },
    )
    await updater.until({ recentUpdates: [{ newVersion: '1.1.0' }] })
  })

  // A Secret that another test adds meanwhile would bring a second look.
  test('leaves a tag that was committed after the registry answered', { concurrent: false }, async () => {
    let meanwhile: (() => Promise<unknown>) | undefined
    const own = await startRegistry({ intercept: () => meanwhile?.() })
    const image = await newImage(own)
    await image.push('1.1.0')
    const app = await deliver(kustomized(image.name, { replicas: 0 }), {})
    meanwhile = () => {
      meanwhile = undefined
      return app.repo.commit({
        'web.yaml': yaml(deployment('web', { image: `${image.name}:1.2.0`, replicas: 0 })),
      })
    }
    const updater = await imageUpdater({
      writeBackConfig: { method: 'git' },
      applicationRefs: [{ namePattern: app.name, images: [{ alias: 'web', imageName: image.name }] }],
    })
    await updater.until({ Ready: { message: 'Reconciled 1 applications, 0 images updated.' } })
    expect(await app.repo.git('rev-list', '--count', 'main')).toBe('2')
    await own.close()
  })
})

describe.concurrent('one tenant (S15)', () => {
  test("cannot update another's Applications", async () => {
    const [image, namespace] = await Promise.all([newImage(), createNamespace(tenant)])
    await image.push('1.1.0')
    const app = await deliver(kustomized(image.name, { replicas: 0 }), {})
    const applicationRefs = [{ namePattern: '*', images: [{ alias: 'web', imageName: image.name }] }]
    const near = await imageUpdater({ applicationRefs }, namespace)
    const far = await imageUpdater({ applicationRefs, namespace: controller.namespace }, namespace)

    await near.until({ applicationsMatched: 0, Ready: { status: 'True' } })
    await far.until({
      Ready: {
        status: 'False',
        message: expect.stringContaining('only the Applications in its own namespace'),
      },
    })
    expect((await app.get()).spec.source.kustomize).toBeUndefined()
  })

  test("cannot use another's Secrets, or write where its project may not read", async () => {
    const [image, other] = await Promise.all([newImage(), createRepo()])
    const repo = await createRepo(kustomized(image.name, { replicas: 0 }))
    const project = await controller.addProject({ sourceRepos: [git.urlOf(repo)] })
    await Promise.all([
      image.push('1.1.0'),
      controller.addSecret('repository', 'theirs', { url: git.urlOf(other), project: 'theirs', ...LOGIN }),
      controller.addSecret('repository', 'elsewhere', { url: 'https://git.example.test/shop', ...LOGIN }),
    ])
    const head = await repo.head()
    const app = await deliver(repo, {}, { spec: { project } })
    const plain = {
      'image-list': image.name,
      'write-back-method': 'git',
      'git-repository': null,
      'pull-secret': null,
    }
    const attempts = [
      [{ 'git-repository': git.urlOf(other) }, `is not permitted in project '${project}'`],
      [{ 'write-back-method': 'git:secret:kube-system/login' }, "outside the Application's namespace"],
      [{ 'write-back-method': 'git:secret:theirs' }, 'belongs to another project'],
      [{ 'write-back-method': 'git:secret:elsewhere' }, 'holds the login for another repository'],
      [{ 'pull-secret': 'pullsecret:kube-system/login' }, "not in the application's namespace"],
    ] as const
    for (const [settings, refusal] of attempts) {
      await app.patch(annotated({ ...plain, ...settings }))
      await app.condition(WARNING, refusal)
    }
    expect(await repo.head()).toBe(head)
    await app.startDeleting()
  })
})

// Not beside the others, since a new repository Secret makes the updater look again.
test('an ImageUpdater updates many Applications with one listing and one push, and is then quiet', async () => {
  const [own, server] = await Promise.all([startRegistry(), startGitServer()])
  const image = await newImage(own)
  const folders = ['a', 'b', 'c']
  const repo = await createRepo(
    Object.assign({}, ...folders.map((folder) => within(folder, kustomized(image.name, { replicas: 0 })))),
  )
  const labels = { team: uniqueName('team') }
  const apps = await Promise.all(
    folders.map((path) => deliver(repo, {}, { metadata: { labels }, spec: { source: { path } } }, server)),
  )
  await Promise.all([image.push('1.1.0'), ...apps.map((app) => app.settled())])
  own.resetCounts()
  const updater = await imageUpdater({
    writeBackConfig: { method: 'git' },
    applicationRefs: [
      {
        namePattern: 'app-*',
        labelSelectors: { matchLabels: labels },
        images: [
          { alias: 'web', imageName: image.name },
          { alias: 'other', imageName: `${own.host}/other` },
        ],
      },
    ],
  })

  const first = await updater.until({
    observedGeneration: 1,
    applicationsMatched: 3,
    imagesManaged: 3,
    recentUpdates: [{ alias: 'web', image: image.name, newVersion: '1.1.0', applicationsUpdated: 3 }],
    Ready: {
      status: 'True',
      reason: 'ReconcileSucceeded',
      message: 'Reconciled 3 applications, 3 images updated.',
    },
    Error: { status: 'False', reason: 'NoErrors' },
  })
  await Promise.all(apps.map((app) => event(app, `${image.name}:1.1.0 is in place`)))
  expect([own.counts.listings, server.counts.pushes]).toEqual([1, 1])

  await Promise.all(apps.map((app) => app.settled()))
  const kept = async () =>
    (await Promise.all(apps.map((app) => app.get()))).map(({ metadata }) => metadata.resourceVersion)
  const before = await kept()
  await updater.refresh()
  await updater.until({
    recentUpdates: first.recentUpdates,
    Ready: { message: expect.stringContaining('0 images') },
  })
  expect([own.counts.listings, server.counts.pushes, await kept()]).toEqual([2, 1, before])
  await Promise.all([own.close(), server.close()])
})

test('waits for Argo CD Image Updater to stop, cycles and commits as its ConfigMap says, and keeps its record', async () => {
  const image = await newImage()
  await image.push('1.1.0')
  const labels = { 'app.kubernetes.io/name': 'argocd-image-updater' }
  await controller.cluster.create(deployment('updater', { metadata: { labels } }), controller.namespace)
  const app = await deliver(kustomized(image.name, { replicas: 0 }), {
    'image-list': image.name,
    'write-back-method': 'git',
  })
  await event(app, `kubectl scale -n ${controller.namespace} deployment/updater --replicas=0`)
  expect(await app.repo.git('rev-list', '--count', 'main')).toBe('1')

  await controller.cluster.edit('Deployment', controller.namespace, 'updater', { spec: { replicas: 0 } })
  const key = `${app.repo.dir}/.git/signing-key`
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key])
  await controller.cluster.create(
    secret('ssh-git-creds', { sshPrivateKey: readFileSync(key, 'utf8') }),
    controller.namespace,
  )
  await controller.configure('argocd-image-updater-config', {
    interval: '2s',
    'git.commit-signing-key': '/app/ssh-keys/id_rsa',
    'git.commit-signing-method': 'ssh',
    'git.user': 'Robot',
    'git.email': 'robot@example.test',
    'git.commit-sign-off': 'true',
    'git.commit-message-template': 'ship {{ range .AppChanges }}{{ .NewTag }}{{ end }}',
  })
  await event(app, 'UpdateArrived')
  expect(await app.repo.git('log', '-1', '--format=%B')).toBe(
    'ship 1.1.0\n\nSigned-off-by: Robot <robot@example.test>',
  )
  expect(await app.repo.git('cat-file', 'commit', 'main')).toContain('BEGIN SSH SIGNATURE')

  await image.push('1.2.0')
  await event(app, `UpdateArrived ${image.name}:1.2.0`)
  await controller.stop()
  const { stdout } = await controller.cli(['image', 'list', app.name, '-o', 'json'])
  expect(JSON.parse(stdout).images).toMatchObject([
    { update: { state: 'written', to: `${image.name}:1.2.0`, commit: await app.repo.head() } },
  ])
  expect(JSON.stringify(controller.logs)).not.toContain(LOGIN.password)
})

test('updates borrowed values by way of registries.conf, and follows the update after a restart', async () => {
  const image = await newImage()
  await image.push('1.1.0')
  const name = `images.example.test/${image.repository}`
  await controller.configure('argocd-image-updater-config', {
    interval: '1h',
    'registries.conf': `registries:\r\n- prefix: images.example.test\r\n  api_url: http://${registry.host}\r\n`,
  })
  await controller.restart()
  const [charts, values] = await Promise.all([
    createRepo(ordinaryChart(name, { replicas: 0 })),
    createRepo({ 'prod/web.yaml': 'image:\n  tag: 1.0.0 # here\n' }),
  ])
  const sources = [
    { repoURL: git.urlOf(charts), path: '.', helm: { valueFiles: ['$values/prod/web.yaml'] } },
    { repoURL: git.urlOf(values), ref: 'values' },
  ]
  const app = await deliver(
    values,
    { 'image-list': name, 'write-back-method': 'git', 'write-back-target': 'helmvalues:/prod/web.yaml' },
    { spec: { sources, syncPolicy: { automated: { enabled: false } } } },
  )
  await event(app, 'ImagesUpdated')
  await controller.restart()
  await app.patch({ spec: { syncPolicy: { automated: { enabled: true } } } })

  await event(app, `UpdateArrived ${name}:1.1.0`)
  expect(await values.git('show', 'main:prod/web.yaml')).toBe('image:\n  tag: 1.1.0 # here')
  expect(await values.git('rev-list', '--count', 'main')).toBe('2')
})
