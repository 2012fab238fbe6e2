import { expect, test } from 'vitest'
import { claimOn, mark } from './tracking.ts'

const tracking = (method, rest = {}): any => ({ method, labelKey: 'app.kubernetes.io/instance', ...rest })
const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace: 'prod' } }
const role = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'system:a:b' },
}

test.each(['annotation', 'annotation+label', 'label'])(
  'by %s, an object is claimed by the Application that marked it',
  (method) => {
    for (const object of [service, role]) {
      const marked = mark(object, 'team_web', 'prod', tracking(method))
      expect(claimOn(marked, 'team_web', tracking(method))).toEqual({
        by: 'application team/web',
        ours: true,
        proven: method !== 'label',
      })
      expect(claimOn(marked, 'web', tracking(method)).ours).toBe(false)
    }
  },
)

test('D8: an id copied to another object names nobody', () => {
  const { annotations } = mark(service, 'web', 'prod', tracking('annotation')).metadata
  for (const other of [
    { kind: 'Endpoints' },
    { metadata: { name: 'web-2', namespace: 'prod' } },
    { metadata: { name: 'web', namespace: 'test' } },
  ]) {
    const copy = { ...service, ...other }
    expect(
      claimOn({ ...copy, metadata: { ...copy.metadata, annotations } }, 'web', tracking('annotation')),
    ).toBeUndefined()
  }
})

test("another installation's Application of the same name is not ours", () => {
  const [one, two, none] = ['one', 'two', undefined].map((installationId) =>
    tracking('annotation', { installationId }),
  )
  const ours = (marker, reader) => claimOn(mark(service, 'web', 'prod', marker), 'web', reader).ours
  expect([ours(one, one), ours(two, one), ours(none, one), ours(one, none)]).toEqual([
    true,
    false,
    false,
    false,
  ])
})
