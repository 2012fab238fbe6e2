// `lading check` as a user runs it, on the shared sandbox.
import { expect } from 'vitest'
import { mergePatch } from '../../src/manifest/json.ts'
import { kubeconfigPath, kubectl } from './cluster.ts'
import { lading } from './command.ts'
import { deployment, yaml } from './objects.ts'

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution'

/** `flags` must keep it from asking any registry that is not the test's own. */
export async function check(
  namespace: string,
  objects: object[],
  flags = ['--skip-images'],
  kubeconfig = kubeconfigPath(),
) {
  const args = ['check', '-', '-n', namespace, '--kubeconfig', kubeconfig, '-o', 'json', ...flags]
  return parsed(await lading(args, { input: yaml(...objects) }))
}

/** `found` has each cause as `Code Kind/name: message`. */
export function parsed({ exitCode, stdout, stderr }) {
  expect(stderr).toBe('')
  const { causes, unchecked } = JSON.parse(stdout)
  const found = causes.map(({ code, object, message }) => {
    const [, kind, , name] = object.split('/')
    return `${code} ${kind}/${name}: ${message}`
  })
  return { exitCode, causes, unchecked, found, stdout }
}

export const PASSES = { exitCode: 0, found: [], unchecked: [] }

/** Exactly these causes, in any order. */
export function expectCauses({ exitCode, found }, ...patterns: RegExp[]) {
  expect(found).toEqual(expect.arrayContaining(patterns.map((pattern) => expect.stringMatching(pattern))))
  expect(found, found.join('\n')).toHaveLength(patterns.length)
  expect(exitCode).toBe(1)
}

export function apply(namespace: string, ...objects: object[]) {
  return kubectl(['apply', '-n', namespace, '-f-'], { input: yaml(...objects) })
}

/** A Deployment whose pod's spec has `pod` merged in. */
export function workload(name: string, pod = {}, options = {}): any {
  return mergePatch(deployment(name, options), { spec: { template: { spec: pod } } })
}

export function apart(app: string) {
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } }
  return { affinity: { podAntiAffinity: { [REQUIRED]: [term] } } }
}

export function object(apiVersion: string, kind: string, name: string, fields = {}): any {
  return mergePatch({ apiVersion, kind, metadata: { name } }, fields)
}
