import { describe, expect, test } from 'vitest'
import { createNamespace } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { argo, chart, configMap, deployment, job, service, yaml } from '../support/objects.ts'
import { MANUAL, NO_RETRY } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()

const HELD = { 'run-time': 'forever' }
const hook = (name, phase, sandbox = {}, more = {}) =>
  job({ name, ...argo({ hook: phase, ...more }) }, sandbox)
const helmHook = (name, events, more = {}) => job({ name, annotations: { 'helm.sh/hook': events, ...more } })
const steps = ({ syncResult }) =>
  syncResult.resources
    .filter(({ kind }) => kind !== 'Namespace')
    .map(({ syncPhase, name, hookPhase }) => `${syncPhase} ${name} ${hookPhase}`)
const STUCK = {
  pod: { annotations: { 'sandbox.lading.dev/fail': 'image-not-found' } },
  metadata: argo({ 'sync-wave': -1 }),
}

describe.concurrent('phases and waves', () => {
  test('each waits for the one before it', async () => {
    const web = deployment('web', { pod: { annotations: { 'sandbox.lading.dev/ready-delay': '1s' } } })
    const app = await controller.deliver({
      'all.yaml': yaml(
        hook('after', 'PostSync'),
        configMap('late', {}, argo({ 'sync-wave': 1 })),
        web,
        hook('before', 'PreSync', HELD),
        hook('never', 'Skip'),
      ),
    })
    await app.waitingFor('completion of hook')
    expect(await app.names('Deployment')).toEqual([])
    await app.finishJob('before')
    const { operationState, resources } = await app.settled()
    expect(steps(operationState)).toEqual([
      'PreSync before Succeeded',
      'Sync web Succeeded',
      'Sync late Succeeded',
      'PostSync after Succeeded',
    ])
    expect(resources.filter(({ hook }) => hook).map(({ name }) => name)).toEqual(['after', 'before'])
    const [ready, late] = await Promise.all([app.live('Deployment', 'web'), app.live('ConfigMap', 'late')])
    expect(Number(late.metadata.resourceVersion)).toBeGreaterThan(Number(ready.metadata.resourceVersion))
    expect((await app.live('Job', 'before')).metadata.finalizers).toBeUndefined()

    await app.delete()
    expect(await app.names('Job')).toEqual([])
  })

  test('a failed hook stops the sync, runs SyncFail, and delete policies follow the outcome', async () => {
    const helper = configMap(
      'helper',
      {},
      argo({ hook: 'PreSync', 'sync-wave': -1, 'hook-delete-policy': 'HookSucceeded' }),
    )
    const files = (sandbox) => ({
      'all.yaml': yaml(
        helper,
        hook('migrate', 'PreSync', sandbox, { 'hook-delete-policy': 'HookFailed' }),
        hook('alarm', 'SyncFail'),
        configMap('a'),
      ),
    })
    const app = await controller.deliver(files({ fail: 'exit' }), MANUAL)
    const failed = await app.sync()
    expect([failed.phase, ...steps(failed)]).toEqual([
      'Failed',
      'PreSync helper Succeeded',
      'PreSync migrate Failed',
      'SyncFail alarm Succeeded',
    ])
    await eventually(async () =>
      expect([await app.names('ConfigMap'), await app.names('Job')]).toEqual([['helper'], ['alarm']]),
    )

    await app.repo.commit(files({}))
    expect((await app.sync()).phase).toBe('Succeeded')
    expect([await app.names('ConfigMap'), await app.names('Job')]).toEqual([['a'], ['alarm', 'migrate']])
  })

  test('generateName makes a new one for each sync; a dry run, a selective sync and the apply strategy make none', async () => {
    const app = await controller.deliver(
      { 'all.yaml': yaml(job({ generateName: 'task-', ...argo({ hook: 'PreSync' }) }), configMap('a')) },
      MANUAL,
    )
    for (const sync of [
      { dryRun: true },
      { resources: [{ kind: 'ConfigMap', name: 'a' }] },
      { syncStrategy: { apply: {} } },
    ]) {
      expect((await app.sync(sync)).phase).toBe('Succeeded')
    }
    expect(await app.names('Job')).toEqual([])
    const { syncResult } = await app.sync()
    expect(await app.names('Job')).toEqual([
      expect.stringMatching(`^task-${syncResult.revision.slice(0, 7)}-presync-\\d+$`),
    ])
  })

  test("Helm's weights and delete policies count, and its tests are left out", async () => {
    const hooks = [
      helmHook('second', 'pre-install,pre-upgrade', {
        'helm.sh/hook-weight': '5',
        'helm.sh/hook-delete-policy': 'hook-succeeded',
      }),
      helmHook('first', 'pre-install,pre-upgrade', { 'helm.sh/hook-weight': '-5' }),
      helmHook('after', 'post-install,post-upgrade'),
      helmHook('probe', 'test'),
    ]
    const app = await controller.deliver(chart('c', { 'templates/all.yaml': yaml(...hooks, configMap('a')) }))
    const { operationState, conditions } = await app.settled()
    expect([steps(operationState).map((step) => step.split(' ')[1]), conditions]).toEqual([
      ['first', 'second', 'a', 'after'],
      undefined,
    ])
    await eventually(async () => expect(await app.names('Job')).toEqual(['after', 'first']))
  })

  test('D23: hooks for only an install or an upgrade are warned of, and can run as Helm runs them', async () => {
    const files = chart('c', {
      'templates/all.yaml': yaml(
        helmHook('install', 'pre-install'),
        helmHook('upgrade', 'pre-upgrade'),
        configMap('a'),
      ),
    })
    const hooksRun = async (app) =>
      steps(await app.sync())
        .filter((step) => step.startsWith('PreSync'))
        .map((step) => step.split(' ')[1])
    const asArgo = await controller.deliver(files, MANUAL)
    await asArgo.condition('HelmHookWarning', 'lading.dev/helm-hooks')
    expect(await hooksRun(asArgo)).toEqual(['install', 'upgrade'])

    const asHelm = await controller.deliver(asArgo.repo, {
      ...MANUAL,
      metadata: { annotations: { 'lading.dev/helm-hooks': 'helm' } },
    })
    expect([await hooksRun(asHelm), await hooksRun(asHelm)]).toEqual([['install'], ['upgrade']])
    expect((await asHelm.status()).conditions).toBeUndefined()
  })

  test('D22: an earlier run is never taken for this one, and a hook that is deleted has failed', async () => {
    const app = await controller.deliver(
      {
        'all.yaml': yaml(
          hook('migrate', 'PreSync', HELD, { 'hook-delete-policy': 'HookFailed' }),
          configMap('a'),
        ),
      },
      MANUAL,
    )
    const first = app.sync()
    await app.finishJob('migrate')
    await first
    const { uid } = (await app.live('Job', 'migrate')).metadata

    const second = app.sync()
    await eventually(async () =>
      expect((await app.live('Job', 'migrate'))?.metadata.uid ?? uid).not.toBe(uid),
    )
    await controller.cluster.delete('Job', app.namespace, 'migrate')
    expect(await second).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('deleted before it finished'),
    })
    await eventually(async () => expect(await app.names('Job')).toEqual([]))
  })

  test('delete hooks run around the deletion, and never in a sync', async () => {
    const app = await controller.deliver({
      'all.yaml': yaml(
        hook('backup', 'PreDelete', HELD),
        hook('sweep', 'PostDelete', HELD, { 'hook-delete-policy': 'HookSucceeded' }),
        configMap('data'),
      ),
    })
    await app.settled()
    expect(await app.names('Job')).toEqual([])
    await app.startDeleting()
    await app.condition('SyncWaitingWarning', 'backup')
    expect(await app.names('ConfigMap')).toEqual(['data'])
    await app.finishJob('backup')
    await app.condition('SyncWaitingWarning', 'sweep')
    expect(await app.names('ConfigMap')).toEqual([])
    await app.finishJob('sweep')
    await app.gone()
    await eventually(async () => expect(await app.names('Job')).toEqual([]))
  })

  test('a failed pre-delete hook deletes nothing, and the way out works', async () => {
    const app = await controller.deliver({
      'all.yaml': yaml(hook('backup', 'PreDelete', { fail: 'exit' }), configMap('data')),
    })
    await app.settled()
    await app.startDeleting()
    await app.condition('DeletionError', /PreDelete hooks failed.*--cascade=false/)
    expect((await controller.cli(['app', 'delete', app.name, '--cascade=false', '--wait'])).exitCode).toBe(0)
    expect(await app.names('ConfigMap')).toEqual(['data'])
  })

  test('a hook is let go when its Application is deleted without a cascade', async () => {
    const app = await controller.deliver(
      { 'all.yaml': yaml(hook('migrate', 'PreSync', HELD), configMap('a')) },
      { metadata: { finalizers: null } },
    )
    await app.waitingFor('completion of hook')
    await app.delete()
    await eventually(async () =>
      expect((await app.live('Job', 'migrate')).metadata.finalizers).toBeUndefined(),
    )
  })
})

describe.concurrent('a sync that does not end', () => {
  test('terminating stops its hooks, and it is not repeated', async () => {
    const app = await controller.deliver({
      'all.yaml': yaml(hook('migrate', 'PreSync', HELD), configMap('a')),
    })
    await app.waitingFor('completion of hook')
    await app.patch({ status: { operationState: { phase: 'Terminating' } } })
    await app.condition('SyncError', 'Operation terminated')
    await eventually(async () => expect(await app.names('Job')).toEqual([]))
  })

  test('D21: every wait has a deadline and says what it was for', async () => {
    const app = await controller.deliver(
      { 'all.yaml': yaml(deployment('db', STUCK), configMap('a')) },
      { metadata: { annotations: { 'lading.dev/wait-limit': '1s' } } },
    )
    await app.condition('SyncError', /gave up after 1 s of waiting for healthy state of Deployment .*\/db/)
  })

  test.each([
    [
      'waits for a wave',
      [deployment('db', STUCK)],
      [deployment('db', { metadata: STUCK.metadata })],
      'healthy state',
    ],
    [
      'waits for a hook that cannot start',
      [hook('migrate', 'PreSync', { fail: 'image-not-found' })],
      [hook('migrate', 'PreSync')],
      'completion of hook',
    ],
    ['is retrying', [service('web', { ports: [{ port: 0 }] })], [service('web')], 'Retrying'],
  ])('D21: the commit that fixes it supersedes one that %s', async (_name, broken, fixed, message) => {
    const app = await controller.deliver(
      { 'all.yaml': yaml(...broken, configMap('a')), 'README.md': '' },
      { spec: { syncPolicy: { retry: { limit: -1, backoff: { duration: '1h', maxDuration: '1h' } } } } },
    )
    const { startedAt } = (await app.waitingFor(message)).operationState
    await app.commit({ 'README.md': 'A commit that changes no object leaves it alone.' })
    expect((await app.status()).operationState).toMatchObject({ phase: 'Running', startedAt })

    const revision = await app.commit({ 'all.yaml': yaml(...fixed, configMap('a')) })
    expect((await app.settled(revision)).history).toMatchObject([{ revision }])
    await eventually(async () =>
      expect((await app.events()).join('\n')).toContain(`superseded by ${revision}`),
    )
  })

  test.each([
    ['is retrying', { limit: -1, backoff: { duration: '1h', maxDuration: '1h' } }, 'Running'],
    ['has failed', { limit: 0 }, 'Failed'],
  ])('D21: a commit that fixes only a hook runs it, when the sync %s', async (_name, retry, phase) => {
    const files = (sandbox) => ({ 'all.yaml': yaml(hook('check', 'PostSync', sandbox), configMap('a')) })
    const app = await controller.deliver(files({ 'exit-code': '1' }), { spec: { syncPolicy: { retry } } })
    await app.until({ operationState: { phase, message: expect.stringContaining('unsuccessfully') } })
    const revision = await app.commit(files({}))
    await app.until({ operationState: { phase: 'Succeeded' }, history: [{ revision }] })
  })

  test('D22: a plain Job that becomes a hook is made again', async () => {
    const app = await controller.deliver({ 'all.yaml': yaml(job({ name: 'migrate' })) })
    await app.settled()
    const { uid } = (await app.live('Job', 'migrate')).metadata
    await app.settled(await app.commit({ 'all.yaml': yaml(hook('migrate', 'PreSync'), configMap('a')) }))
    expect((await app.live('Job', 'migrate')).metadata.uid).not.toBe(uid)
  })

  test.each(['PreDelete', 'PostDelete'])('what holds every sync holds a %s hook too', async (phase) => {
    const project = await controller.addProject({ signatureKeys: [{ keyID: '4AEE18F83AFDEB23' }] })
    const files = { 'all.yaml': yaml(hook('unsigned', phase), configMap('a')) }
    const app = await controller.deliver(files, {
      spec: { project, destination: { namespace: await createNamespace('held') } },
    })
    await app.condition('SyncError', 'signatureKeys')
    await eventually(async () => expect((await app.get()).metadata.finalizers).toHaveLength(2))
    await app.startDeleting()
    await app.condition('DeletionError', /may not run: signatureKeys/)
    expect(await app.names('Job')).toEqual([])
  })

  test('D21: a hook that is executing is left to end first', async () => {
    const files = (value) => ({
      'all.yaml': yaml(hook('migrate', 'PreSync', value === 'old' ? HELD : {}), configMap('a', { value })),
    })
    const app = await controller.deliver(files('old'))
    await app.until({ summary: { images: ['registry.test/task:1'] } })
    await eventually(async () => expect((await app.live('Job', 'migrate')).status.ready).toBe(1))
    const revision = await app.commit(files('new'))
    await app.waitingFor('to end before stopping')
    await app.finishJob('migrate')
    expect((await app.settled(revision)).history).toMatchObject([{ revision }])
  })

  test.each([
    ['automatic sync is switched off', { syncPolicy: { automated: null } }],
    ['automatic pruning is switched off', { syncPolicy: { automated: { prune: false } } }],
    ['the destination changes', { destination: { namespace: 'default' }, syncPolicy: { automated: null } }],
  ])('it stops when %s', async (_name, spec) => {
    const app = await controller.deliver({ 'all.yaml': yaml(deployment('db', STUCK), configMap('a')) })
    await app.waitingFor('healthy state')
    await app.patch({ spec })
    await eventually(async () =>
      expect((await app.events()).join('\n')).toMatch(/failed: stopped: (automatic|the destination)/),
    )
    await app.delete()
  })

  test('retries are counted, and with refresh they take the latest revision', async () => {
    const broken = { 'all.yaml': yaml(service('web', { ports: [{ port: 0 }] })) }
    const app = await controller.deliver(broken, MANUAL)
    const backoff = { duration: '10ms', factor: 1 }
    expect(await app.sync({}, { retry: { limit: 2, backoff } })).toMatchObject({
      phase: 'Failed',
      retryCount: 2,
      message: expect.stringContaining('(retried 2 times)'),
    })

    const syncing = app.sync(
      {},
      { retry: { limit: -1, refresh: true, backoff: { ...backoff, duration: '200ms' } } },
    )
    await app.waitingFor('Retrying')
    const revision = await app.repo.commit({ 'all.yaml': yaml(service('web')) })
    expect(await syncing).toMatchObject({ phase: 'Succeeded', syncResult: { revision } })
  })
})

test('D22: after a kill a hook is neither skipped nor run twice, even if it ended and was deleted meanwhile', async () => {
  const app = await controller.deliver(
    { 'all.yaml': yaml(hook('migrate', 'PreSync', HELD), configMap('a')) },
    NO_RETRY,
  )
  await app.waitingFor('completion of hook')
  await controller.stop('SIGKILL')
  await app.finishJob('migrate')
  await eventually(async () =>
    expect((await app.live('Job', 'migrate')).status.conditions.map(({ type }) => type)).toContain(
      'Complete',
    ),
  )
  await controller.cluster.delete('Job', app.namespace, 'migrate')
  await controller.start()
  expect(steps((await app.settled()).operationState)).toEqual(['PreSync migrate Succeeded', 'Sync a Running'])
  expect(await app.names('Job')).toEqual([])
})
