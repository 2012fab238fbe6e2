import { expect, test } from 'vitest'
import { uniqueName } from '../support/cluster.ts'
import { useController } from '../support/controller.ts'
import { argo, configMap, crd, yaml } from '../support/objects.ts'

const controller = useController()

function withStatus(definition) {
  const [version] = definition.spec.versions
  version.subresources = { status: {} }
  version.schema.openAPIV3Schema.properties.status = {
    type: 'object',
    'x-kubernetes-preserve-unknown-fields': true,
  }
  return definition
}

test("a custom resource's health holds its wave and reaches the Application", async () => {
  // Every provider's group has Crossplane's rule. The other kind has no rule of its own.
  const [provider, other] = [`${uniqueName('cloud')}.upbound.io`, `${uniqueName('toys')}.example.com`]
  const object = (group, kind) => ({ apiVersion: `${group}/v1`, kind, metadata: { name: 'one' }, spec: {} })
  const app = await controller.deliver({
    'all.yaml': yaml(
      withStatus(crd(provider, 'Bucket')),
      withStatus(crd(other, 'Kite')),
      object(provider, 'Bucket'),
      object(other, 'Kite'),
      configMap('late', {}, argo({ 'sync-wave': 1 })),
    ),
  })
  const report = (kind, status) => app.edit(kind, 'one', { status }, { subresource: 'status' })
  const healthOf = ({ resources }, kind) => resources.find((resource) => resource.kind === kind).health

  await app.waitingFor(`healthy state of Bucket ${app.namespace}/one`)
  await app.until({ health: { status: 'Progressing' } })
  await report(`${provider}/Bucket`, { conditions: [{ type: 'Ready', status: 'False', reason: 'Creating' }] })
  expect((await app.refresh()).operationState.phase).toBe('Running')
  expect(await app.names('ConfigMap')).toEqual([])

  await report(`${provider}/Bucket`, {
    conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }],
  })
  const settled = await app.settled()
  expect(await app.names('ConfigMap')).toEqual(['late'])
  expect([healthOf(settled, 'Bucket'), healthOf(settled, 'Kite')]).toEqual([{ status: 'Healthy' }, undefined])

  await report(`${other}/Kite`, { phase: 'Failed', message: 'no wind' })
  const degraded = await app.until({ health: { status: 'Degraded' } })
  expect(healthOf(degraded, 'Kite')).toEqual({ status: 'Degraded', message: 'no wind' })
})
