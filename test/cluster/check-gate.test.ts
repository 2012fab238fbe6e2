// Applications that ask to be checked before each sync.
import { describe, expect, test } from 'vitest'
import { apply, workload } from '../support/checking.ts'
import { createNamespace } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { argo, configMap, job, secret, yaml } from '../support/objects.ts'
import { startRegistry } from '../support/registry.ts'
import { MANUAL } from '../support/test-app.ts'
import { eventually } from '../support/wait.ts'

const controller = useController()

/** Images stay out of it unless they are in the test's own registry. */
const gated = (mode: string, images = 'false') => ({
  metadata: { annotations: { 'lading.dev/check': mode, 'lading.dev/check-images': images } },
})
const failed = (words: string) => ({
  operationState: { phase: 'Failed', message: expect.stringContaining(words) },
})

describe.concurrent('a gated sync', () => {
  test('applies nothing while an image is missing, and goes ahead by itself once it is pushed', async () => {
    const registry = await startRegistry()
    try {
      const image = `${registry.host}/team/web:1`
      const app = await controller.deliver(
        { 'all.yaml': yaml(configMap('settings'), workload('web', {}, { image })) },
        gated('true', 'true'),
      )
      await app.until(failed('the check failed, so nothing was applied: ImageNotFound'))
      await app.condition('RootCauseWarning', /^ImageNotFound: Deployment \S+\/web: .*team\/web:1/)
      expect(await controller.cluster.get('Namespace', '', app.namespace)).toBeUndefined()

      await registry.pushImage('team/web:1')
      expect((await app.settled()).conditions ?? []).toEqual([])
    } finally {
      await registry.close()
    }
  })

  test('that was asked for runs no hook, and its cause is shown for as long as it stands', async () => {
    const namespace = await createNamespace('gated')
    const web = workload('web', {}, { container: { envFrom: [{ secretRef: { name: 'login' } }] } })
    const app = await controller.deliver(
      {
        'all.yaml': yaml(
          web,
          job({ name: 'migrate', ...argo({ hook: 'PreSync' }) }),
          job({ name: 'alarm', ...argo({ hook: 'SyncFail' }) }),
        ),
      },
      { ...gated('true'), spec: { ...MANUAL.spec, destination: { namespace } } },
    )
    const { exitCode, stderr } = await controller.cli(['app', 'sync', app.name])
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringContaining(`Secret ${namespace}/login does not exist`),
    ])
    await app.condition('RootCauseWarning', 'MissingConfig')
    expect(await app.names('Job')).toEqual([])

    await apply(namespace, secret('login', { key: 'value' }))
    await eventually(async () => expect((await app.status()).conditions ?? []).toEqual([]))
    expect(await app.names('Deployment')).toEqual([])
    expect(await app.sync()).toMatchObject({ phase: 'Succeeded' })
  })

  test('leaves what is running alone when a commit would break it', async () => {
    const asking = (cpu: string) => ({
      'web.yaml': yaml(workload('web', {}, { container: { resources: { requests: { cpu } } } })),
    })
    const app = await controller.deliver(asking('1m'), gated('true'))
    await app.settled()
    await app.commit(asking('100'))
    await app.until(failed('Unschedulable'))
    expect((await app.live('Deployment', 'web')).metadata.generation).toBe(1)
    await app.settled(await app.commit(asking('2m')))
  })

  test('is stopped by what cannot be checked only if it is strict', async () => {
    const app = await controller.deliver(
      { 'web.yaml': yaml(workload('web', { schedulerName: 'volcano' })) },
      gated('strict'),
    )
    await app.until(failed('Could not check scheduling'))
    await app.condition('RootCauseWarning', 'volcano')
    await app.patch(gated('true'))
    await app.until({ sync: { status: 'Synced' } })
  })

  test('is refused if the annotation is misspelt', async () => {
    const app = await controller.deliver({ 'all.yaml': yaml(configMap('settings')) }, gated('yes'))
    expect(await app.condition('InvalidSpecError')).toContain('lading.dev/check is "yes"')
  })
})
