// From a Kustomization's artifact to its objects: what Kustomize is to do, and what is done before and after it.
import { posix } from 'node:path'
import { Failure, renderError } from '../../../delivery/failure.ts'
import type { Recipe } from '../../../delivery/recipe.ts'
import type { Rules } from '../../../delivery/rules.ts'
import { digestOf } from '../../../manifest/json.ts'
import type { Manifest } from '../../../manifest/manifests.ts'
import { describe, type KubeObject, withAnnotations, withLabels } from '../../../manifest/object.ts'
import { type Decryption, decryptFile, decryptObject, refuseEncrypted } from '../../../sops/hooks.ts'
import type { Lookup } from '../lookup.ts'
import { findDecryption } from './decryption.ts'
import { buildFields, type BuildSpec } from './schema.ts'
import { substitute } from './substitute.ts'
import { componentProblem } from './support.ts'
import { gatherVariables } from './variables.ts'

export type BuildRules = Pick<Rules, 'version' | 'recipeOf' | 'openFile' | 'finishObject' | 'secrets'>

const DECRYPT = 'kustomize.toolkit.fluxcd.io/decrypt'
const TURN_ON = 'Set spec.decryption, with the provider sops and a secretRef to its keys'

/** Fails if a Secret or ConfigMap that it needs cannot be had. The input's own `spec` is not read. */
export async function buildRules(
  kustomization: KubeObject,
  spec: BuildSpec,
  lookup: Lookup,
): Promise<BuildRules> {
  const { substitution, warnings } = await gatherVariables(kustomization, spec, lookup)
  const decryption = await findDecryption(kustomization, spec, lookup)
  const { noRemoteBases } = lookup.options
  const used = Object.keys(buildFields).map((field) => spec[field as keyof BuildSpec])
  const values = substitution && [[...substitution.values], [...substitution.secret], substitution.unset]
  return {
    // The UID salts it, since a digest of a short password could be guessed.
    version: digestOf([kustomization.metadata.uid, used, values, decryption, noRemoteBases]),
    secrets: [...(substitution?.secret ?? [])].flatMap((name) => substitution?.values.get(name) ?? []),
    recipeOf: async () => toRecipe(spec, noRemoteBases),
    openFile: decryption && ((file) => decryptFile(file, decryption)),
    async finishObject(built) {
      const decrypted = await decrypt(built, decryption, lookup)
      const manifest = substitution ? substitute(decrypted, substitution) : decrypted
      checkName(manifest)
      const object = withCommonMetadata(manifest.object, spec)
      return warnings.length > 0
        ? { ...manifest, object, warnings: [...(manifest.warnings ?? []), ...warnings] }
        : { ...manifest, object }
    },
  }
}

function toRecipe(spec: BuildSpec, noRemoteBases: boolean | undefined): Recipe {
  const { path = '', targetNamespace, namePrefix, nameSuffix, patches, images } = spec
  const { components, ignoreMissingComponents, buildMetadata } = spec
  const problem = components?.map(componentProblem).find(Boolean)
  if (problem) throw renderError(`spec.components: ${problem}`)
  return {
    // The artifact is the root: a leading slash means it, and `..` stops at it.
    path: posix.join('/', path).slice(1),
    tool: 'kustomize',
    directory: {},
    helm: { releaseName: '', namespace: '' },
    kustomize: {
      generate: true,
      templated: true,
      loadFromAnywhere: true,
      namespace: targetNamespace,
      namePrefix,
      nameSuffix,
      patches,
      imageChanges: images,
      components,
      ignoreMissingComponents,
      buildMetadata,
      remotesRefused: noRemoteBases ? 'remote bases are turned off, with --no-remote-bases' : undefined,
      chartsRefused: 'a Kustomization does not render Helm charts. Use a HelmRelease',
    },
  }
}

function checkName({ object, file }: Manifest): void {
  const { name, namespace = '' } = object.metadata
  if (!name) throw renderError(`${file}: a ${object.kind} has no metadata.name`)
  if (/[/%]/.test(name + namespace)) {
    throw renderError(
      `${file}: ${describe(object)} has a variable in its name, and spec.postBuild does not replace it`,
    )
  }
}

async function decrypt(
  manifest: Manifest,
  decryption: Decryption | undefined,
  { isPartial }: Lookup,
): Promise<Manifest> {
  if (manifest.object.metadata.annotations?.[DECRYPT]?.toLowerCase() === 'disabled') return manifest
  if (decryption) return refuseEncrypted(await decryptObject(manifest, decryption), TURN_ON)
  try {
    return refuseEncrypted(manifest, TURN_ON)
  } catch (error) {
    // A parent that is not at hand may patch the field in.
    if (!isPartial || !(error instanceof Failure)) throw error
    const masked = await decryptObject(manifest, {
      keys: { origin: '', files: {} },
      uses: [],
      checkMac: false,
      mayMask: true,
    })
    return { ...masked, warnings: [`${error.message}, or it will be refused`] }
  }
}

function withCommonMetadata(
  object: KubeObject,
  { commonMetadata: { labels, annotations } = {} }: BuildSpec,
): KubeObject {
  const labelled = Object.keys(labels ?? {}).length > 0 ? withLabels(object, { ...labels }) : object
  return Object.keys(annotations ?? {}).length > 0 ? withAnnotations(labelled, { ...annotations }) : labelled
}
