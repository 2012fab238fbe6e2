// SOPS for Applications, which `lading.sops` in argocd-cm turns on for some projects.
import { z } from 'zod'
import type { RenderHooks } from '../../delivery/render-hooks.ts'
import { textValuesOf } from '../../manifest/content.ts'
import { matchesGlob } from '../../manifest/glob.ts'
import { isSecret, type KubeObject, type Labels } from '../../manifest/object.ts'
import { type Decryption, decryptFile, decryptObject, refuseEncrypted } from '../../sops/hooks.ts'
import { SECRET_TYPE } from './credentials.ts'

export const SOPS_SETTING = 'lading.sops'

export const sopsGrants = z.array(
  z.strictObject({
    projects: z.array(z.string(), 'each entry needs projects, a list such as ["*"]'),
    secret: z.string().optional(),
    ownIdentity: z.boolean().optional(),
  }),
)
export type SopsGrant = z.output<typeof sopsGrants>[number]

export interface SopsKeys {
  /** The Secrets that are labelled as keys, by name. */
  secrets: Map<string, Labels>
  /** They were read from files, and the cluster may have more. */
  isPartial?: boolean
}

export function sopsKeysIn(objects: KubeObject[]): SopsKeys {
  const labelled = objects.filter(
    (object) => isSecret(object) && object.metadata.labels?.[SECRET_TYPE] === 'sops',
  )
  return { secrets: new Map(labelled.map((secret) => [secret.metadata.name, textValuesOf(secret)])) }
}

/** By the first entry that names the project. Undefined if none does. */
export function decryptionFor(
  project: string,
  grants: SopsGrant[] | undefined,
  { secrets, isPartial }: SopsKeys,
): Decryption | undefined {
  const grant = grants?.find(({ projects }) => projects.some((glob) => matchesGlob(glob, project)))
  if (!grant) return undefined
  const { secret, ownIdentity } = grant
  const files = secret === undefined ? {} : secrets.get(secret)
  const origin = files
    ? secret === undefined
      ? `the project ${project}`
      : `the Secret ${secret}`
    : `no Secret ${secret} has the label ${SECRET_TYPE}: sops, so the project ${project}`
  return {
    keys: { origin, files: files ?? {}, ownIdentity },
    // Before any tool has changed them, so that their MAC can be checked.
    uses: ['manifests', 'values', 'patch', 'secretFile', 'secretEnv'],
    checkMac: true,
    mayMask: isPartial ?? false,
  }
}

export function sopsHooks(decryption: Decryption | undefined): RenderHooks {
  if (!decryption) return {}
  return {
    openFile: (file) => decryptFile(file, decryption),
    finishObject: async (manifest) =>
      refuseEncrypted(await decryptObject(manifest, decryption), 'It was encrypted twice'),
  }
}
