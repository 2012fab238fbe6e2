import { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { crashing, object, workload } from '../../test/support/scenes.ts'
import { Failure } from '../delivery/failure.ts'
import { Scene } from '../diagnose/scene.ts'
import { investigate } from './investigate.ts'

const from = (field, name) => ({ container: { envFrom: [{ [field]: { name } }] } })

/** `web` names `db` only in a ConfigMap or in its log, so `db` comes to light in a later round. */
async function evidenceOn({ settings = '', webLog = '', readSecret }) {
  const web = workload('Deployment', 'web', [crashing()], from('configMapRef', 'settings'))
  const db = workload(
    'StatefulSet',
    'db',
    [crashing(5, { message: 'last: made-up-value' })],
    from('secretRef', 'login'),
  )
  const cluster: any = {
    discovery: { locate: (kind) => ({ ...kind, namespaced: true }) },
    client: {
      get: async ({ kind }) =>
        kind === 'Secret' ? readSecret() : object('v1', kind, 'settings', { data: { settings } }),
      requests: {
        stream: async ({ path }) => Readable.from([path.includes('db-0') ? 'set to made-up-value' : webLog]),
      },
    },
  }
  const scene = new Scene({ objects: [...web, ...db], now: 0 })
  const { causes } = await investigate({ scene, unchecked: [] }, [web[0]], cluster, { logs: true })
  expect(causes).toMatchObject([{ object: 'apps/StatefulSet/shop/db' }])
  return causes[0]?.evidence.at(-1)
}

test.each([{ settings: 'db:5432' }, { webLog: 'cannot reach db:5432' }])(
  'the Secrets of a pod that is found through %j are hidden too',
  async (link) => {
    const login = object('v1', 'Secret', 'login', { data: { key: btoa('made-up-value') } })
    expect(await evidenceOn({ ...link, readSecret: () => login })).toBe('log: set to (hidden)')
    expect(
      await evidenceOn({ ...link, readSecret: () => Promise.reject(new Failure('forbidden')) }),
    ).toContain('not shown')
  },
)
