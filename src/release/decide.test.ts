import { expect, test } from 'vitest'
import { toRelease } from '../dialects/flux/helm-release/release.ts'
import { decide } from './decide.ts'
import { newMemory, noteCure, noteEnding, noteInherited, noteRequests } from './memory.ts'

const OBJECT = {
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name: 'web', namespace: 'apps' },
}
const PLACE = { name: 'web', namespace: 'apps', storageNamespace: 'apps' }

/** The statuses are newest first. Unless `memory` says otherwise, the latest was made here from the wanted content. */
function factsOf(statuses: string[], spec = {}, { tries = {}, ...memory }: any = {}, overrides = {}): any {
  const content = { chartName: 'app', chartVersion: '1.0.0' }
  const release: any = { ...toRelease(OBJECT, spec, {}), content, ...overrides }
  const history = statuses.map((status, index) => {
    const number = statuses.length - index
    return { ...content, number, uid: `uid-${number}`, status, values: 'values', tests: [{ name: 'smoke' }] }
  })
  const fresh = newMemory(release)
  const own = history[0] && { uid: history[0].uid, content: 'wanted' }
  return {
    release,
    history,
    content: 'wanted',
    now: 100_000,
    memory: { ...fresh, place: PLACE, claimed: true, own, tries: { ...fresh.tries, ...tries }, ...memory },
  }
}

const failed = (action, count) => ({
  tries: { action, failures: { install: 0, upgrade: 0, all: count, [action]: count } },
  fallback: { revision: 1 },
})
const retries = (action, remediation) => ({ [action]: { remediation } })
const EXHAUSTED = { state: 'exhausted' }
const OTHER_CHART = { content: { chartName: 'other' } }
const BROKEN = ['failed', 'deployed']

test.each<[string, object, object]>([
  ['nothing stored', factsOf([]), { action: 'install' }],
  ['only history', factsOf(['uninstalled']), { action: 'install' }],
  ['nothing changed', factsOf(['deployed']), { state: 'done' }],
  [
    'new content',
    factsOf(['deployed'], {}, { own: { uid: 'uid-1', content: 'old' } }),
    { action: 'upgrade' },
  ],
  ["someone else's revision", factsOf(['deployed'], {}, { own: undefined }), { action: 'upgrade' }],
  [
    'a second one in a row',
    factsOf(['deployed'], {}, { own: { uid: 'x' }, reclaimedAt: 99_000 }),
    { state: 'retrying' },
  ],
  ['an install left pending', factsOf(['pending-install']), { action: 'unlock' }],
  ['a rollback left pending', factsOf(['pending-rollback', ...BROKEN]), { action: 'unlock' }],
  ['an uninstall left halfway', factsOf(['uninstalling']), { action: 'uninstall' }],
  ['tests not run', factsOf(['deployed'], { test: { enable: true } }), { action: 'test' }],
  [
    'no test chosen',
    factsOf(['deployed'], { test: { enable: true, filters: [{ name: 'other' }] } }),
    { state: 'done' },
  ],
  [
    'an ignored test failure',
    factsOf(
      ['deployed'],
      { test: { enable: true, ignoreFailures: true } },
      { tested: { revision: 1, failure: 'no' } },
    ),
    { state: 'done' },
  ],
  ['a failure with no retries', factsOf(BROKEN, {}, failed('upgrade', 1)), EXHAUSTED],
  ['a failure and a new spec', factsOf(BROKEN, {}, failed('upgrade', 0)), { action: 'upgrade' }],
  [
    'a failure, forced',
    factsOf(BROKEN, {}, failed('upgrade', 1), { requests: { force: 'now' } }),
    { action: 'upgrade' },
  ],
  [
    'an install with a retry left',
    factsOf(['failed'], retries('install', { retries: 1 }), failed('install', 1)),
    { action: 'uninstall' },
  ],
  [
    'its last failure',
    factsOf(['failed'], retries('install', { retries: 1 }), failed('install', 2)),
    EXHAUSTED,
  ],
  [
    "an upgrade's last failure",
    factsOf(BROKEN, retries('upgrade', { retries: 1 }), failed('upgrade', 2)),
    { to: { number: 1 } },
  ],
  [
    'no limit',
    factsOf(BROKEN, retries('upgrade', { retries: -1 }), failed('upgrade', 50)),
    { action: 'rollback' },
  ],
  [
    'nothing to go back to',
    factsOf(['failed'], retries('upgrade', { retries: 1 }), failed('upgrade', 1)),
    { state: 'no fallback' },
  ],
  [
    'RetryOnFailure',
    factsOf(['failed'], { install: { strategy: { name: 'RetryOnFailure' } } }, failed('install', 9)),
    { action: 'upgrade' },
  ],
  [
    'a new name',
    factsOf(['deployed'], { releaseName: 'x' }, {}, { place: { ...PLACE, name: 'x' } }),
    { purpose: 'reinstall' },
  ],
  [
    'a new name, never installed',
    factsOf(['deployed'], {}, { claimed: false }, { place: { ...PLACE, name: 'x' } }),
    { action: 'move' },
  ],
  ['another chart', factsOf(['deployed'], {}, {}, OTHER_CHART), { purpose: 'reinstall' }],
  [
    'another chart at a takeover (D19)',
    factsOf(['deployed'], {}, { own: { uid: 'uid-1' } }, OTHER_CHART),
    { action: 'upgrade' },
  ],
])('%s', (_, facts: any, step) => {
  expect(decide(facts)).toMatchObject(step)
})

test.each([
  ['values', true, { state: 'done' }],
  ['other values', true, { action: 'upgrade' }],
  ['values', false, { action: 'upgrade' }],
])('taking over with %s, post-rendered alike: %s', (values, samePostRendering, step) => {
  const facts = factsOf(
    ['deployed'],
    {},
    { own: undefined },
    { inherited: { place: PLACE, revision: 1, samePostRendering } },
  )
  noteInherited(facts, values)
  expect(decide(facts)).toMatchObject(step)
})

function afterInstall(ending) {
  const running = { action: 'install', revision: 1, content: 'wanted' }
  const facts = factsOf(['failed'], retries('install', { retries: 1 }), { running })
  noteRequests(facts, 1)
  noteEnding('install', { failure: 'no', ...ending }, 'app@1.0.0', facts)
  return facts
}

test('an interrupted install is not counted, and is taken up again as an install (D18)', () => {
  const facts = afterInstall({ interrupted: true })
  expect(facts.memory.tries.failures.all).toBe(0)
  expect(decide({ ...facts, now: facts.now + 1000 })).toEqual({ action: 'install' })
})

test('a cause that may clear is not undone before the timeout, and a missing image is', () => {
  const stoppedBy = (code) => afterInstall({ stopped: { code, at: [], deadline: 400_000 } })
  expect(decide(stoppedBy('ImageNotFound'))).toMatchObject({ action: 'uninstall' })
  const facts = stoppedBy('CrashLoop')
  expect(decide(facts)).toMatchObject({ state: 'retrying', until: 400_000 })
  expect(decide({ ...facts, now: 400_000 })).toMatchObject({ action: 'uninstall' })
  noteCure(facts.memory, facts.now)
  expect(decide(facts)).toEqual({ action: 'install' })
})
