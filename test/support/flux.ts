// Flux's resources, and its real command, for a test's controller.
import { expect } from 'vitest'
import { KNOWN_KINDS } from '../../src/dialects/flux/kinds.ts'
import { scratchFolder } from '../../src/system/folders.ts'
import { run } from '../../src/system/process.ts'
import { createNamespace, uniqueName } from './cluster.ts'
import { GO_ENV } from './environment.ts'
import { fluxPath } from './judges.ts'
import { eventually } from './wait.ts'

/** A controller acts only on the namespaces that are named after its own, so that controllers can share a cluster. */
export function fluxNamespace(controller): Promise<string> {
  return createNamespace(controller.namespace)
}

export function fluxObject(kind, name, spec, metadata = {}): any {
  const { apiVersion } = KNOWN_KINDS.find((known) => known.kind === kind)!
  const schedule = ['ImagePolicy', 'Alert', 'Provider'].includes(kind) ? {} : { interval: '10m' }
  return { apiVersion, kind, metadata: { name, ...metadata }, spec: { ...schedule, ...spec } }
}

export async function flux(controller, args: string[], options = {}) {
  const { exitCode, stdout, stderr } = await run(await fluxPath(), args, {
    // With no home it would keep its cache in the working directory.
    env: {
      ...GO_ENV,
      PATH: process.env.PATH,
      HOME: scratchFolder(),
      KUBECONFIG: controller.cluster.kubeconfig,
    },
    timeoutMs: 110_000,
    maxOutputBytes: 2 ** 24,
    ...options,
  })
  return { exitCode, stdout: stdout.toString(), stderr }
}

/** Waits until its Ready condition fits for its latest spec, and gives the object. */
export function untilReady(
  controller,
  { kind, metadata },
  expected: object = { status: 'True' },
): Promise<any> {
  return eventually(async () => {
    const object = await controller.cluster.get(kind, metadata.namespace, metadata.name)
    const ready = object?.status?.conditions?.find(({ type }) => type === 'Ready')
    expect(ready, JSON.stringify(object?.status?.conditions)).toMatchObject({
      observedGeneration: object?.metadata.generation,
      ...expected,
    })
    return object
  })
}

/** Suspension leaves no mark in a status. A watch keeps its order, so it has been seen once a later twin has. */
export async function untilSuspended({ cluster }, { apiVersion, kind, metadata: { namespace }, spec }) {
  expect(spec.suspend).toBe(true)
  const name = uniqueName('twin')
  await cluster.create({ apiVersion, kind, metadata: { name }, spec }, namespace)
  await eventually(async () =>
    expect((await cluster.get(kind, namespace, name)).metadata.finalizers).toBeDefined(),
  )
  await cluster.delete(kind, namespace, name)
  await eventually(async () => expect(await cluster.get(kind, namespace, name)).toBeUndefined())
}
