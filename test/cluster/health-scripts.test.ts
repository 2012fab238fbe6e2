import { expect, test } from 'vitest'
import { useController } from '../support/controller.ts'
import { argo, configMap, secret, yaml } from '../support/objects.ts'

const KEY = 'resource.customizations.health.ConfigMap'
const SCRIPT = `
  while obj.data.hang do end
  return { status = (obj.metadata.labels or {}).health or obj.data.health or "Healthy", message = "judged" }`
const controller = useController({ settings: { [KEY]: SCRIPT } })

const gate = (name, annotations) => configMap(name, { health: 'Progressing' } as any, argo(annotations))
const open = (app, name) => app.edit('ConfigMap', name, { metadata: { labels: { health: 'Healthy' } } })

test('hooks and waves wait for what a script says', async () => {
  const app = await controller.deliver({
    'all.yaml': yaml(
      gate('hook', { hook: 'PreSync' }),
      gate('first', { 'sync-wave': -1 }),
      secret('last', {}),
    ),
  })
  await app.waitingFor('completion of hook ConfigMap')
  await open(app, 'hook')
  await app.waitingFor('healthy state of ConfigMap')
  expect(await app.names('Secret')).toEqual([])
  await open(app, 'first')
  expect((await app.settled()).conditions).toBeUndefined()
})

test('S18: a script that hangs makes only its own object Unknown, and a changed script judges again', async () => {
  const stuck = await controller.deliver({ 'a.yaml': yaml(configMap('a', { hang: 'yes' } as any)) })
  const sound = await controller.deliver({ 'a.yaml': yaml(configMap('a')) })
  await sound.settled()
  await stuck.until({
    health: { status: 'Unknown' },
    resources: [{ health: { message: expect.stringMatching(`${KEY}.*limit on time`) } }],
  })

  await controller.configure('argocd-cm', { [KEY]: 'return { status = "Suspended" }' })
  for (const app of [stuck, sound]) await app.until({ health: { status: 'Suspended' } })
})
