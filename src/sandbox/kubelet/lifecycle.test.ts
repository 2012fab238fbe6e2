import { readFileSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { describe, expect, test } from 'vitest'
import { corpusPath, noCorpus } from '../../../test/support/corpus.ts'
import { timestamp } from '../../manifest/object.ts'
import { EventHistory } from './events.ts'
import { admit, stepPod } from './lifecycle.ts'
import { podStatus } from './status.ts'

const START = Date.UTC(2030, 0, 1)
const app = { name: 'app', image: 'example.com/app:1' }
const init = { ...app, name: 'init' }
const sidecar = { ...app, name: 'sidecar', restartPolicy: 'Always' }

function podWith(spec = {}): any {
  return {
    metadata: { name: 'web', namespace: 'team', uid: 'u', generation: 1 },
    spec: { restartPolicy: 'Always', containers: [app], ...spec },
    status: {},
  }
}

/** Runs a pod on a clock of its own, waking it only when it asks to be woken or is changed. */
function simulate(pod: any, script: Record<string, string> = {}) {
  const config = new Map<string, string[]>()
  const history = new EventHistory(START)
  const events = new Map<string, any>()
  let state = admit({ hostIP: '10.0.0.1', podIP: '10.0.0.2' }, START)
  let [now, wakeAt] = [START, START]

  function sync() {
    const step = stepPod(pod, state, { keysOf: (kind, name) => config.get(`${kind}/${name}`) }, now)
    ;({ state, wakeAt } = step)
    expect(wakeAt).toBeGreaterThan(now)
    for (const event of step.events.flatMap((each) => history.record(pod, each, now) ?? [])) {
      events.set(event.metadata.name, event)
    }
    pod.status = JSON.parse(JSON.stringify(podStatus(pod, state, now)))
  }
  const simulation = {
    pod,
    config,
    sync,
    annotate(settings: Record<string, string>) {
      const entries = Object.entries(settings).map(([key, value]) => [`sandbox.lading.dev/${key}`, value])
      pod.metadata.annotations = Object.fromEntries(entries)
      sync()
    },
    until(seconds: number) {
      for (now = wakeAt; now <= START + seconds * 1000; now = wakeAt) sync()
      now = START + seconds * 1000
      return simulation
    },
    events: () => [...events.values()],
    warnings: () => simulation.events().flatMap(({ type, message }) => (type === 'Warning' ? [message] : [])),
    condition: (type: string) => pod.status.conditions.find((condition) => condition.type === type),
    container: (name = 'app') => statusesOf(pod).find((status) => status.name === name),
    isQuiet: () => wakeAt === Infinity,
  }
  simulation.annotate(script)
  return simulation
}

function statusesOf({ status }: any): any[] {
  return [...(status.initContainerStatuses ?? []), ...status.containerStatuses]
}

describe('a sound pod', () => {
  test('is ready in one step, and then needs no more', () => {
    const run = simulate(podWith({ initContainers: [sidecar, init] }))
    expect(run.pod.status).toMatchObject({ phase: 'Running', podIP: '10.0.0.2' })
    expect(run.condition('Ready').status).toBe('True')
    expect(run.container('init').state.terminated).toMatchObject({ exitCode: 0, reason: 'Completed' })
    expect(run.container('sidecar')).toMatchObject({ ready: true, started: true })
    expect(run.isQuiet()).toBe(true)

    const before = run.pod.status
    run.until(60).sync()
    expect(run.pod.status).toEqual(before)
    expect(run.events().map(({ count }) => count)).toEqual(Array(9).fill(1))
  })

  test('waits for its readiness gates', () => {
    const run = simulate(podWith({ readinessGates: [{ conditionType: 'example.com/open' }] }))
    expect(run.condition('ContainersReady').status).toBe('True')
    expect(run.condition('Ready').reason).toBe('ReadinessGatesNotReady')
    run.pod.status.conditions.push({ type: 'example.com/open', status: 'True' })
    run.sync()
    expect([run.condition('Ready').status, run.condition('example.com/open').status]).toEqual([
      'True',
      'True',
    ])
  })

  test('starts and becomes ready as late as it is told to', () => {
    const run = simulate(podWith(), { 'start-delay': '5s', 'ready-delay': '1m' })
    expect(run.until(4).container().state).toEqual({ waiting: { reason: 'ContainerCreating' } })
    expect(run.until(64).container()).toMatchObject({ started: true, ready: false })
    expect(run.until(65).container().ready).toBe(true)
  })

  test('restarts a container whose image is changed', () => {
    const run = simulate(podWith())
    run.pod.spec.containers = [{ ...app, image: 'nginx' }]
    run.sync()
    expect(run.until(1).container()).toMatchObject({
      image: 'docker.io/library/nginx:latest',
      restartCount: 1,
    })
  })

  test.each([
    ['Always', 'Succeeded', 0],
    ['Never', 'Failed', 143],
  ])('with restartPolicy %s ends as %s when deleted', (restartPolicy, phase, exitCode) => {
    const run = simulate(podWith({ restartPolicy }), { 'run-time': 'forever' })
    run.pod.metadata.deletionTimestamp = timestamp(START)
    run.sync()
    expect(run.pod.status.phase).toBe(phase)
    expect(run.container().state.terminated.exitCode).toBe(exitCode)
    expect(run.events().at(-1).message).toBe('Stopping container app')
  })
})

describe('a pod that runs to completion', () => {
  test('can be held and released, and its sidecar ends with it', () => {
    const run = simulate(podWith({ restartPolicy: 'Never', initContainers: [sidecar] }), {
      'run-time': 'forever',
    })
    expect(run.until(3600).pod.status.phase).toBe('Running')
    run.annotate({ 'run-time': '0' })
    expect(run.pod.status.phase).toBe('Succeeded')
    expect(run.container('sidecar').state.terminated.exitCode).toBe(0)
  })

  test('is retried in place under OnFailure, until it succeeds', () => {
    const run = simulate(podWith({ restartPolicy: 'OnFailure' }), { fail: 'exit', 'exit-code': '7' }).until(5)
    expect(run.pod.status.phase).toBe('Running')
    expect(run.container()).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 7 } } })
    run.annotate({})
    expect(run.until(11).pod.status.phase).toBe('Succeeded')
  })

  test('fails without starting the rest when an init container does', () => {
    const run = simulate(podWith({ restartPolicy: 'Never', initContainers: [init] }), { fail: 'init-crash' })
    expect(run.pod.status.phase).toBe('Failed')
    expect(run.container().state.waiting.reason).toBe('PodInitializing')
  })
})

describe('a failure', () => {
  test('backs off, doubling from ten seconds up to five minutes', () => {
    const run = simulate(podWith(), { fail: 'crash' })
    const waits = [5, 15, 35, 75, 155, 315, 615].map(
      (at) => run.until(at).container().state.waiting.message.split(' ')[1],
    )
    expect(waits).toEqual(['10s', '20s', '40s', '1m20s', '2m40s', '5m0s', '5m0s'])
    expect(run.condition('Ready').lastTransitionTime).toBe(timestamp(START))
  })

  test('hits only the chosen container', () => {
    const run = simulate(podWith({ containers: [app, { ...app, name: 'b' }] }), {
      fail: 'image-pull-denied',
      container: 'b',
    })
    expect(run.container().ready).toBe(true)
    expect(run.container('b').state.waiting).toMatchObject({
      reason: 'ErrImagePull',
      message: expect.stringContaining('pull access denied'),
    })
    expect(run.until(1).container('b').state.waiting.reason).toBe('ImagePullBackOff')
  })

  test("of liveness follows the container's own probe", () => {
    const livenessProbe = { httpGet: { port: 'http', path: '/live' }, periodSeconds: 5, failureThreshold: 2 }
    const containers = [{ ...app, livenessProbe, ports: [{ name: 'http', containerPort: 81 }] }]
    const run = simulate(podWith({ containers }), { fail: 'liveness-probe' }).until(6)
    expect(run.container()).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 137 } } })
    expect(run.warnings()).toEqual([
      'Liveness probe failed: Get "http://10.0.0.2:81/live": dial tcp 10.0.0.2:81: connect: connection refused',
    ])
    expect(run.events().at(-1).message).toBe('Container app failed liveness probe, will be restarted')
  })

  test.each([
    [{ fail: 'explode' }, /"explode" is not valid\. Use one of: image-not-found, .*, exit$/],
    [{ fail: 'init-crash' }, /needs a pod with an init container/],
    [{ fial: 'crash' }, /fial is not known/],
    [{ container: 'other' }, /Use one of: app$/],
    [{ 'exit-code': '256' }, /from 0 to 255/],
    [{ 'run-time': '5' }, /a duration such as 30s/],
  ])('asked for as %j is reported once, and ignored', (script, message) => {
    const run = simulate(podWith(), script)
    run.sync()
    expect(run.events().filter(({ type }) => type === 'Warning')).toMatchObject([
      { count: 1, message: expect.stringMatching(message) },
    ])
    expect(run.condition('Ready').status).toBe('True')
  })
})

describe('missing configuration', () => {
  const mounting = (volume: object) => ({
    containers: [{ ...app, volumeMounts: [{ name: 'v' }] }],
    volumes: [{ name: 'v', ...volume }],
  })
  const reading = (fields: object) => ({ containers: [{ ...app, ...fields }] })
  const items = [{ key: 'k' }]

  test.each([
    [
      reading({ env: [{ valueFrom: { secretKeyRef: { name: 'c', key: 'k' } } }] }),
      'Secret',
      "couldn't find key k in Secret team/c",
    ],
    [
      reading({ env: [{ valueFrom: { configMapKeyRef: { name: 'c', key: 'k' } } }] }),
      'ConfigMap',
      "couldn't find key k in ConfigMap team/c",
    ],
    [mounting({ secret: { secretName: 'c', items } }), 'Secret', 'references non-existent secret key: k'],
    [
      mounting({ projected: { sources: [{ configMap: { name: 'c', items } }] } }),
      'ConfigMap',
      'non-existent config key: k',
    ],
  ])('holds a pod until the object and its key appear (%#)', (spec, kind, lacksKey) => {
    const run = simulate(podWith(spec))
    expect(run.warnings().at(-1)).toContain(`${kind.toLowerCase()} "c" not found`)
    run.config.set(`${kind}/c`, ['other'])
    expect(run.until(15).warnings().at(-1)).toContain(lacksKey)
    expect(run.pod.status.phase).toBe('Pending')
    run.config.set(`${kind}/c`, ['k'])
    run.sync()
    expect(run.condition('Ready').status).toBe('True')
  })

  test.each([
    reading({ envFrom: [{ secretRef: { name: 'c', optional: true } }] }),
    mounting({ configMap: { name: 'c', optional: true, items } }),
    { volumes: [{ name: 'unmounted', secret: { secretName: 'c' } }] },
  ])('that is optional or unused holds nothing (%#)', (spec) => {
    expect(simulate(podWith(spec)).condition('Ready').status).toBe('True')
  })
})

describe.skipIf(noCorpus)('beside what a real kubelet reported', () => {
  test.each([
    ['healthy', {}],
    ['slow-start', { 'ready-delay': '15m' }],
    ['image-not-found', { fail: 'image-not-found' }],
    ['registry-unreachable', { fail: 'registry-unreachable' }],
    ['invalid-image-name', {}],
    ['crash-loop', { fail: 'crash', 'exit-code': '3' }],
    ['init-container-fails', { fail: 'init-crash' }],
    ['oom-killed', { fail: 'out-of-memory' }],
    ['readiness-probe', { fail: 'readiness-probe' }],
    ['job-backoff', { fail: 'exit', 'exit-code': '2' }],
    ['missing-secret-env', {}],
    ['missing-secret-volume', {}],
  ])('%s', (name, script) => {
    const { items } = JSON.parse(readFileSync(corpusPath('failures', `${name}.json`), 'utf8')).evidence
    const real = items.find(({ kind }) => kind === 'Pod')
    const realEvents = items.filter(
      (item) => item.source?.component === 'kubelet' && item.involvedObject.uid === real.metadata.uid,
    )
    const run = simulate({ ...structuredClone(real), status: {} }, script).until(100)

    const words = ({ type, reason, message, involvedObject }) =>
      [type, reason, involvedObject.fieldPath, message].join('|')
    expect(run.events().map(words).sort()).toEqual(realEvents.map(words).sort())
    for (const event of realEvents) {
      // A real kubelet's resyncs are jittered.
      const ratio = run.events().find((ours) => words(ours) === words(event)).count / event.count
      expect(Math.abs(Math.log2(ratio)), words(event)).toBeLessThan(1)
    }

    // A failed pull shows two states by turns, and the recording caught either.
    for (let at = 100; at < 200 && !isDeepStrictEqual(gist(run.pod), gist(real)); at += 0.5) run.until(at)
    expect(gist(run.pod)).toEqual(gist(real))
  })

  /** The status without its times, ids and addresses. */
  function gist(pod: any) {
    const kept =
      'name image ready started restartCount state lastState waiting running terminated exitCode type status reason message'
    const parts = [pod.status.phase, pod.status.conditions, statusesOf(pod)]
    return JSON.parse(JSON.stringify(parts, kept.split(' ')))
  }
})
