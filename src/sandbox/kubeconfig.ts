// The sandbox's kubeconfig, and the copy of it that a user asks for.
import { randomBytes } from 'node:crypto'
import { access, constants, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { Failure, messageOf } from '../delivery/failure.ts'
import type { ClusterConfig } from '../kube/config.ts'
import { mapsAt } from '../manifest/json.ts'
import { parseYaml, toYaml } from '../manifest/yaml.ts'

const NAME = 'lading-sandbox'

export function toKubeconfig({ server, ca, user }: ClusterConfig): string {
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    clusters: [{ name: NAME, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [
      {
        name: NAME,
        user: {
          'client-certificate-data': base64(user.clientCert),
          'client-key-data': base64(user.clientKey),
        },
      },
    ],
  })
}

/**
 * Makes way for a kubeconfig, or refuses. One left by an earlier sandbox is removed, since scripts take
 * the file's presence to mean ready.
 */
export async function clearForKubeconfig(path: string): Promise<void> {
  try {
    await access(dirname(path), constants.W_OK)
    await refuseUnlessReplaceable(path)
    await rm(path, { force: true })
  } catch (cause) {
    throw cannotWrite(path, cause)
  }
}

/** Writes it whole or not at all, for this user's eyes only. */
export async function writeKubeconfig(path: string, kubeconfig: string): Promise<void> {
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`
  try {
    await writeFile(draft, kubeconfig, { mode: 0o600, flag: 'wx' })
    await refuseUnlessReplaceable(path)
    await rename(draft, path)
  } catch (cause) {
    await rm(draft, { force: true })
    throw cannotWrite(path, cause)
  }
}

/** Leaves the file if it has since been given to another sandbox, or holds anything of the user's. */
export async function removeKubeconfig(path: string, config: ClusterConfig): Promise<void> {
  const text = await readFile(path, 'utf8').catch(() => '')
  if (text.includes(base64(config.ca)) && isSandboxKubeconfig(text)) await rm(path, { force: true })
}

async function refuseUnlessReplaceable(path: string): Promise<void> {
  const found = await stat(path).catch(() => undefined)
  if (!found) return
  if (found.isFile() && (found.size === 0 || isSandboxKubeconfig(await readFile(path, 'utf8')))) return
  throw new Failure("it exists and is not a sandbox's kubeconfig, so it was left alone. Name another file.")
}

/** Judged by content, since `kubectl config` rewrites the file and would drop a marking comment. */
function isSandboxKubeconfig(text: string): boolean {
  try {
    const documents = parseYaml(text, 'the kubeconfig')
    const entries = ['clusters', 'users', 'contexts'].flatMap((list) => mapsAt(documents[0]?.value, list))
    return documents.length === 1 && entries.length > 0 && entries.every((entry) => entry.name === NAME)
  } catch {
    return false
  }
}

function cannotWrite(path: string, cause: unknown): Failure {
  return new Failure(`Cannot write the kubeconfig to ${path}: ${messageOf(cause)}`, { cause })
}

function base64(text = ''): string {
  return Buffer.from(text).toString('base64')
}
