import { randomBytes } from 'node:crypto'
import type { KubeClient } from '../kube/client.ts'
import { hasStatus, isTerminating } from '../kube/errors.ts'
import { SECRETS } from '../kube/resources.ts'
import { textAt } from '../manifest/json.ts'

const NAME = 'lading-fingerprint-key'

export async function readFingerprintKey(client: KubeClient, namespace: string): Promise<Buffer | undefined> {
  const secret = await client.get(SECRETS, { namespace, name: NAME })
  return secret && Buffer.from(textAt(secret, 'data', 'key') ?? '', 'base64')
}

/** Made on first start. Losing it costs one dry run for each object, and nothing else. */
export async function ensureFingerprintKey(client: KubeClient, namespace: string): Promise<Buffer> {
  const existing = await readFingerprintKey(client, namespace)
  if (existing) return existing
  const key = randomBytes(32)
  try {
    await client.create(SECRETS, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: NAME, namespace },
      type: 'lading.dev/key',
      data: { key: key.toString('base64') },
    })
    return key
  } catch (error) {
    if (hasStatus(error, 409)) return ensureFingerprintKey(client, namespace)
    // In a namespace that is being deleted Lading must still start, to say why it deletes nothing.
    if (isTerminating(error)) return key
    throw error
  }
}
