// A Flux Kustomization's build with no cluster, and the real `sops` to encrypt with.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { generateIdentity, identityToRecipient } from 'age-encryption'
import { expect } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import { buildRules } from '../../src/dialects/flux/build/rules.ts'
import { DEFAULT_OPTIONS } from '../../src/dialects/flux/options.ts'
import { prepareInputs } from '../../src/engine/prepare.ts'
import { warningsOf } from '../../src/render/render.ts'
import { withScratch } from '../../src/system/folders.ts'
import { run } from '../../src/system/process.ts'
import { tool } from '../../src/system/tools.ts'
import { type Files, memoryTree } from './memory-tree.ts'

export function kustomization(spec) {
  return {
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name: 'apps', namespace: 'team' },
    spec: {
      interval: '10m',
      prune: true,
      sourceRef: { kind: 'GitRepository', name: 'repo' },
      path: './app',
      ...spec,
    },
  }
}

export function secret(name: string, stringData: object, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'team', ...metadata }, stringData }
}

/** `objects` are what the cluster holds. */
export async function prepareBuild(
  files: Files,
  spec = {},
  { objects = [], options = {}, isPartial, sources }: any = {},
) {
  const object = kustomization(spec)
  const read = async (ref) =>
    objects.find(
      ({ kind, metadata }) =>
        kind === ref.kind && metadata.name === ref.name && metadata.namespace === ref.namespace,
    )
  const rules = await buildRules(object, object.spec, {
    options: { ...DEFAULT_OPTIONS, ...options },
    read,
    isPartial,
  })
  const [prepared] = await prepareInputs(
    { rules },
    [{ spec: {} }],
    [{ revision: '1', tree: memoryTree(files) }],
    { sources },
    { since: 0 },
  )
  return prepared.render
}

export async function build(files: Files, spec = {}, surroundings = {}) {
  const render = await prepareBuild(files, spec, surroundings)
  const manifests = await render.run()
  return {
    manifests,
    objects: manifests.map(({ object }): any => object),
    warnings: warningsOf(render, manifests),
  }
}

export async function buildFailure(files: Files, spec = {}, surroundings = {}) {
  const error = await build(files, spec, surroundings).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(Failure)
  expect(error.code).toBe('RenderError')
  return error.message
}

/** Runs a program in a folder that holds these files. */
export function runAmong(files: Files, program: string, args: string[], { env = {}, input }: any = {}) {
  return withScratch(async (cwd) => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true })
      writeFileSync(join(cwd, path), content)
    }
    return run(program, args, {
      cwd,
      env: { HOME: cwd, ...env },
      input,
      timeoutMs: 60_000,
      maxOutputBytes: 2 ** 26,
    })
  })
}

export async function ageKey() {
  const identity = await generateIdentity()
  return { identity, recipient: await identityToRecipient(identity) }
}

/** The file's name gives its format. */
export async function sops(args: string[], name: string, content: string | Uint8Array, env = {}) {
  const { exitCode, stdout, stderr } = await runAmong(
    { [name]: content },
    (await tool('sops')).path,
    [...args, name],
    { env },
  )
  expect(exitCode, stderr).toBe(0)
  return stdout
}

export async function encrypt(
  recipient: string,
  name: string,
  content: string | Uint8Array,
  flags: string[] = [],
) {
  return (await sops(['encrypt', '--age', recipient, ...flags], name, content)).toString()
}

export const ONLY_DATA = ['--encrypted-regex', '^(data|stringData)$']
