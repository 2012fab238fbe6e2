import fc from 'fast-check'
import { expect, test } from 'vitest'
import { planSync } from './waves.ts'

function desired(kind, name, { wave = 0, namespace = 'ns', phases, apiVersion = 'v1', ...object }: any = {}) {
  const ref = { apiVersion, kind, namespace, name }
  return {
    ref,
    hints: { wave, options: {}, hook: phases && { phases } },
    object: { apiVersion, kind, metadata: { name }, ...object },
  }
}
const wanted = (...args) => ((object) => ({ ...object, state: 'missing', desired: object }))(desired(...args))
const leftover = (...args) => ({ ...desired(...args), state: 'leftover' })

function order(objects, hooks = [], request = {}) {
  const operation: any = {
    revisions: ['ABCDEF0123'],
    startedAt: 5000,
    request: { hooks: true, options: {}, ...request },
  }
  return planSync(objects, hooks, operation, { mark: (object) => object }).waves.map((wave) =>
    wave
      .flat()
      .map(({ ref }) => ref.name)
      .join(' '),
  )
}

test('phase comes first, then wave, then pruning, kind and name', () => {
  const objects = [
    wanted('Deployment', 'd'),
    wanted('Widget', 'w'),
    wanted('Secret', 's2'),
    wanted('Secret', 's1'),
    wanted('Service', 'early', { wave: -1 }),
    leftover('Service', 'old'),
  ]
  const hooks = [
    desired('Job', 'post', { phases: ['PostSync'], wave: -5 }),
    desired('Job', 'pre', { phases: ['PreSync', 'SyncFail'], wave: 9 }),
  ]
  expect(order(objects, hooks)).toEqual(['pre', 'early', 'old s1 s2 d w', 'post'])
})

test('a Namespace and a CRD are pulled forward to the first object that needs them', () => {
  const crd = wanted('CustomResourceDefinition', 'crd', {
    wave: 5,
    namespace: '',
    apiVersion: 'apiextensions.k8s.io/v1',
    spec: { group: 'x', names: { kind: 'Widget' } },
  })
  const objects = [
    wanted('Namespace', 'ns', { namespace: '', wave: 9 }),
    crd,
    wanted('Widget', 'w', { apiVersion: 'x/v1', wave: 1 }),
  ]
  expect(order(objects, [desired('Job', 'pre', { phases: ['PreSync'] })])).toEqual(['ns pre', 'crd w'])
})

test('leftovers go in reverse wave order, or last if asked', () => {
  const objects = [
    leftover('Secret', 'base', { wave: 0 }),
    leftover('Secret', 'top', { wave: 2 }),
    wanted('Secret', 'kept', { wave: 1 }),
  ]
  expect(order(objects)).toEqual(['top', 'kept', 'base'])
  expect(order(objects, [], { options: { pruneLast: true } })[0]).toBe('kept')
})

test('a selective sync runs no hooks, and a generated name is fixed by the operation', () => {
  const hooks = [desired('Job', '', { phases: ['PreSync'], metadata: { generateName: 'migrate-' } })]
  const objects = [wanted('Secret', 'a'), wanted('Secret', 'b')]
  expect(order(objects, hooks)).toEqual(['migrate-abcdef0-presync-5', 'a b'])
  expect(order(objects, hooks, { only: [{ group: '', kind: 'Secret', name: 'b' }] })).toEqual(['b'])
})

test('every object is planned once, whatever the order in which they were rendered', () => {
  const specs = fc.array(
    fc.tuple(
      fc.constantFrom('Secret', 'Deployment', 'Widget'),
      fc.integer({ min: -2, max: 2 }),
      fc.boolean(),
    ),
    { maxLength: 20 },
  )
  fc.assert(
    fc.property(specs, (list) => {
      const objects = list.map(([kind, wave, old], index) =>
        (old ? leftover : wanted)(kind, `o${index}`, { wave }),
      )
      expect(order(objects.toReversed())).toEqual(order(objects))
      expect(
        order(objects)
          .flatMap((wave) => wave.split(' '))
          .sort(),
      ).toEqual(objects.map(({ ref }) => String(ref.name)).sort())
    }),
    { seed: 1 },
  )
})
