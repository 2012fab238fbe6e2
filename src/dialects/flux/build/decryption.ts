// Finds the keys that a Kustomization may decrypt with.
import { renderError } from '../../../delivery/failure.ts'
import { SECRETS } from '../../../kube/resources.ts'
import { textValuesOf } from '../../../manifest/content.ts'
import { describe, type KubeObject } from '../../../manifest/object.ts'
import type { Decryption } from '../../../sops/hooks.ts'
import type { Keys } from '../../../sops/keys.ts'
import { type Lookup, refFrom } from '../lookup.ts'
import type { BuildSpec } from './schema.ts'

export async function findDecryption(
  kustomization: KubeObject,
  { decryption }: BuildSpec,
  lookup: Lookup,
): Promise<Decryption | undefined> {
  if (!decryption) return undefined
  return {
    keys: await findKeys(kustomization, decryption, lookup),
    uses: ['patch', 'secretFile', 'secretEnv'],
    // Flux checks none, so repositories hold files whose names and labels were edited by hand.
    checkMac: false,
    mayMask: lookup.isPartial ?? false,
  }
}

async function findKeys(
  kustomization: KubeObject,
  { secretRef, serviceAccountName }: NonNullable<BuildSpec['decryption']>,
  lookup: Lookup,
): Promise<Keys> {
  const { sopsAgeSecret, sopsOwnIdentity } = lookup.options
  // Where an account is named, Lading's own rights never stand in for it.
  const ownIdentity = sopsOwnIdentity && !serviceAccountName
  const ref = secretRef
    ? refFrom(kustomization, SECRETS, secretRef, lookup.options)
    : sopsAgeSecret && { apiVersion: 'v1', kind: 'Secret', ...sopsAgeSecret }
  if (!ref) return { origin: 'a Kustomization with no decryption.secretRef', files: {}, ownIdentity }

  const secret = await lookup.read(ref)
  if (!secret && !lookup.isPartial)
    throw renderError(`spec.decryption: ${describe(ref)}, which should hold the keys, does not exist`)
  if (!secret) return { origin: `${describe(ref)} is not at hand, so this command`, files: {} }
  const files = Object.entries(textValuesOf(secret)).filter(([name]) => secretRef ?? name.endsWith('.agekey'))
  return { origin: describe(ref), files: Object.fromEntries(files), ownIdentity }
}
