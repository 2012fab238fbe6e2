import { beforeAll, describe, expect, test } from 'vitest'
import { argoApplication, COMMIT, listed, readerOf, tracked } from '../support/argo-cd.ts'
import { createNamespace } from '../support/cluster.ts'
import { lading } from '../support/command.ts'
import { useController } from '../support/controller.ts'
import { configMap, deployment, yaml } from '../support/objects.ts'
import { MANUAL } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()

const needy = deployment('needy', { container: { envFrom: [{ secretRef: { name: 'absent' } }] } })
const brief = ({ object, state, stage, cause }) => [object.split('/').at(-1), state, stage, cause?.code]

test('under Lading it names the stage and the cause of each, failures first', async () => {
  const files = { 'a.yaml': yaml(configMap('a')) }
  const sound = await controller.deliver(files)
  const manual = await controller.deliver(sound.repo, MANUAL)
  const unwell = await controller.deliver({ 'a.yaml': yaml(needy) })
  const unrendered = await controller.deliver({ 'a.yaml': 'kind: [' })
  const unfetched = await controller.deliver(sound.repo, { spec: { source: { targetRevision: 'nope' } } })
  const invalid = await controller.deliver(sound.repo, { spec: { project: 'none' } })
  await sound.settled()
  await unwell.condition('RootCauseWarning')

  const { exitCode, stdout } = await controller.cli(['status', '-o', 'json'])
  const { deliveries, sources } = JSON.parse(stdout)
  expect(deliveries.map(brief)).toEqual([
    [invalid.name, 'Stuck', 'spec', undefined],
    [unfetched.name, 'Stuck', 'source', 'SourceError'],
    [unrendered.name, 'Stuck', 'render', 'RenderError'],
    [unwell.name, 'Stuck', 'health', 'MissingConfig'],
    [manual.name, 'Waiting', 'sync', undefined],
    [sound.name, 'Ready', undefined, undefined],
  ])
  expect(sources[0]).toMatchObject({
    state: 'Stuck',
    target: 'nope',
    cause: { message: expect.stringContaining('nope') },
  })
  const shared = sources.filter(({ url, target }) => url === sound.repo.url && target === 'HEAD')
  expect(shared).toMatchObject([{ state: 'Ready', revision: await sound.repo.head(), usedBy: { length: 3 } }])
  expect(exitCode).toBe(1)
})

describe('under Argo CD', () => {
  let home: string
  let sound: string
  const status = (kubeconfig: string, ...args: string[]) =>
    lading(['status', '--kubeconfig', kubeconfig, ...args])

  beforeAll(async () => {
    ;[home, sound] = await Promise.all([createNamespace('argo'), createNamespace('argo')])
    const workload = tracked(needy, 'needy', home)
    const message =
      'Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = ' +
      'failed to list refs: https://bot:hunter22@git.example.test/private.git: authentication required'
    const objects = [
      workload,
      argoApplication('needy', home, {
        status: { health: { status: 'Progressing' }, resources: [listed(workload)] },
      }),
      argoApplication('private', home, {
        spec: { source: { repoURL: 'https://bot:hunter22@git.example.test/private.git' } },
        status: {
          sync: { status: 'Unknown', revision: 'main' },
          conditions: [{ type: 'ComparisonError', message }],
        },
      }),
      argoApplication('web', sound),
    ]
    for (const object of objects) await controller.cluster.create(object)
  })

  test('it finds the cause behind "Progressing", for a user who can only read, and not Secrets', async () => {
    const kinds = ['applications', 'deployments', 'replicasets', 'pods', 'events']
    const reader = await readerOf(kinds, home, { everywhere: true })
    await eventually(async () => {
      const { exitCode, stdout } = await status(reader, '-n', home)
      expect(stdout).toMatch(/private +Stuck +source +Unknown.*\n.*SourceError: failed to list refs/)
      expect(stdout).toMatch(
        /needy +Stuck +health +Synced +Progressing +a1b2c3d\n.*MissingConfig: Deployment/,
      )
      expect(stdout).not.toContain('hunter22')
      expect(exitCode).toBe(1)
    })
  })

  test('it lists the namespaces that it may read, and says that there may be more', async () => {
    const reader = await readerOf(['applications'], sound)
    const everywhere = await status(reader, '-o', 'json')
    expect(JSON.parse(everywhere.stdout)).toMatchObject({
      deliveries: [{ state: 'Ready', sources: [{ revision: COMMIT }] }],
      unchecked: [{ reason: expect.stringContaining(`no permission to list them outside ${sound}`) }],
    })
    expect(everywhere.exitCode).toBe(2)
    expect(await status(reader, '-n', sound)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/1 ready\.\n$/),
    })
  })

  test('without permission it does not say that there are none', async () => {
    const { exitCode, stdout } = await status(await readerOf(['configmaps'], home))
    expect(stdout).toMatch(/^Could not check\n +Applications: you have no permission/)
    expect(exitCode).toBe(2)
  })
})
