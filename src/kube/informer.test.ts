import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import type { KubeClient } from './client.ts'
import { Informer } from './informer.ts'
import { CONFIG_MAPS } from './resources.ts'
import { follow } from './watch.ts'

// The test plays the watch, to choose the order in which things are heard.
vi.mock('./watch.ts')

const NAMES = ['a', 'b']
type Change = { name: string; version: number; exists: boolean }

function objectOf({ name, version }: Change) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, resourceVersion: String(version) } }
}

function start() {
  const informer = new Informer({} as KubeClient, CONFIG_MAPS, {
    keep: ({ metadata }) => Number(metadata.resourceVersion),
  })
  return { informer, watcher: vi.mocked(follow).mock.lastCall![3] }
}

const steps = fc.array(
  fc.record({
    action: fc.constantFrom('write', 'write', 'delete', 'hear', 'hear', 'absorb', 'absorb', 'relist'),
    pick: fc.nat(50),
  }),
  { maxLength: 60, size: 'max' },
)

test('in any order of answers, events and lists, nothing deleted comes back and the cache ends up right', () => {
  const property = fc.property(steps, (script) => {
    const { informer, watcher } = start()
    const history: Change[] = []
    const latest = (name: string, upTo = Infinity) =>
      history.findLast((change) => change.name === name && change.version <= upTo)
    let heard = 0
    let restOfList: (() => void)[] = []

    function hear() {
      if (restOfList.length > 0) return restOfList.shift()!()
      const change = history[heard]!
      watcher[change.exists ? 'put' : 'removed'](objectOf(change))
      watcher.reached(String(++heard))
    }
    function relist() {
      const version = history.length
      const items = NAMES.flatMap((name) => latest(name) ?? []).filter(({ exists }) => exists)
      watcher.listing()
      restOfList = items.map((item) => () => watcher.put(objectOf(item)))
      restOfList.push(() => {
        watcher.listed(String(version))
        watcher.reached(String((heard = version)))
      })
    }
    const isBehind = () => restOfList.length > 0 || heard < history.length

    relist()
    for (const { action, pick } of script) {
      const name = NAMES[pick % NAMES.length]!
      const answer = history[pick % history.length]
      if (action === 'write' || (action === 'delete' && latest(name)?.exists)) {
        history.push({ name, version: history.length + 1, exists: action === 'write' })
      } else if (action === 'hear' && isBehind()) hear()
      else if (action === 'relist') relist()
      else if (action === 'absorb' && answer?.exists) {
        informer.absorb(objectOf(answer))
        if (answer.version > heard) expect(informer.get(answer)).toBeGreaterThanOrEqual(answer.version)
      }

      for (const each of informer.isCurrent ? NAMES : []) {
        const known = latest(each, heard)
        const held = informer.get({ name: each })
        if (held === undefined) expect(known?.exists).toBeFalsy()
        else expect(held).toBeGreaterThanOrEqual(known?.version ?? 0)
      }
    }

    while (isBehind()) hear()
    for (const name of NAMES)
      expect(informer.get({ name })).toBe(latest(name)?.exists ? latest(name)?.version : undefined)
  })
  fc.assert(property, { seed: 20, numRuns: 3000 })
})

test('a new list wins even if versions went back, as they do when etcd is restored', () => {
  const { informer, watcher } = start()
  informer.absorb(objectOf({ name: 'a', version: 90, exists: true }))
  informer.absorb(objectOf({ name: 'b', version: 91, exists: true }))
  watcher.listing()
  watcher.put(objectOf({ name: 'a', version: 5, exists: true }))
  watcher.listed('6')
  expect(informer.values()).toEqual([5])
})
