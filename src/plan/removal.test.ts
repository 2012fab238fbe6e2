import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isOurs, planRemoval } from './removal.ts'

const OURS = { by: 'us', ours: true, proven: true }
const LABEL = { ...OURS, proven: false }
const THEIRS = { by: 'them', ours: false, proven: true }

const object = (metadata = {}, kind = 'ConfigMap') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'a', uid: 'u1', ...metadata },
})
const rules = (claim, hints = {}, refusal?): any => ({
  claimOn: () => claim,
  hintsOf: () => ({ wave: 0, options: {}, ...hints }),
  refusal: () => refusal,
})
const plan = (live, given, rest = {}) =>
  planRemoval(live, {
    delivery: { id: 'x', rules: given },
    entry: undefined,
    occasion: 'prune',
    options: { onPrune: 'delete', onCascade: 'delete' },
    homeNamespace: 'argocd',
    ...rest,
  } as any)

test.each([
  ['its UID is recorded', { uid: 'u1' }, undefined, true],
  ['its mark names it', undefined, OURS, true],
  ['it was about to be created and has our label', {}, LABEL, true],
  ['it has only a label', undefined, LABEL, false],
  ['it has our label and replaced the recorded one', { uid: 'u0' }, LABEL, false],
  ['it was about to be created and someone else made it', {}, undefined, false],
  ['another has adopted it', { uid: 'u1' }, THEIRS, false],
])('ownership when %s', (_name, entry: any, claim, expected) => {
  expect(isOurs(object(), entry, rules(claim))).toBe(expected)
})

test("a controller's child is not ours by its mark alone", () => {
  expect(isOurs(object({ ownerReferences: [{}] }), undefined, rules(OURS))).toBe(false)
})

test.each(['default', 'kube-system', 'argocd'])('the namespace %s is never deleted', (name) => {
  for (const occasion of ['prune', 'cascade'])
    expect(plan(object({ name }, 'Namespace'), rules(OURS), { occasion }).action).toBe('keep')
})

test('nothing is deleted without proof, against a project, or without its UID', () => {
  const claims = fc.constantFrom(undefined, OURS, LABEL, THEIRS)
  const entries = fc.constantFrom(undefined, {}, { uid: 'u0' }, { uid: 'u1' })
  fc.assert(
    fc.property(
      claims,
      entries,
      fc.boolean(),
      fc.constantFrom('prune', 'cascade'),
      (claim, entry: any, refused, occasion) => {
        const removal = plan(object(), rules(claim, {}, refused ? 'no' : undefined), { entry, occasion })
        if (refused || claim === THEIRS || (!entry && claim !== OURS)) expect(removal.action).toBe('keep')
        else if (removal.action === 'delete') expect(removal.ifUid).toBe('u1')
      },
    ),
    { seed: 1, numRuns: 300 },
  )
})
