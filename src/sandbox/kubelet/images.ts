// Image names as the kubelet parses them, and failed pulls as containerd reports them.
import { createHash } from 'node:crypto'
import type { PullFailure } from './script.ts'

export interface Image {
  registry: string
  repository: string
  tag: string | undefined
  digest: string | undefined
}

const LABEL = '[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?'
const REGISTRY = new RegExp(`^(?:${LABEL}(?:\\.${LABEL})*|\\[[a-fA-F0-9:]+\\])(?::\\d+)?$`)
const PART = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*'
const REMAINDER = new RegExp(
  `^(${PART}(?:/${PART})*)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128}))?$`,
)

/** The image, or the kubelet's message on why the name is not one. */
export function parseImage(name: string): Image | string {
  const invalid = (detail = ''): string =>
    `Failed to apply default image tag "${name}": couldn't parse image name "${name}": invalid reference format${detail}`

  const [first = '', ...rest] = name.split('/')
  const namesRegistry = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost')
  const registry = namesRegistry ? first : 'docker.io'
  const path = namesRegistry ? rest.join('/') : name
  const remainder = registry === 'docker.io' && !path.includes('/') ? `library/${path}` : path

  const [untagged = ''] = remainder.split(':')
  if (untagged !== untagged.toLowerCase()) return invalid(`: repository name (${untagged}) must be lowercase`)
  const [, repository, tag, digest] = REMAINDER.exec(remainder) ?? []
  if (!repository || !REGISTRY.test(registry)) return invalid()
  return { registry, repository, tag: tag ?? (digest ? undefined : 'latest'), digest }
}

export function fullName({ registry, repository, tag, digest }: Image): string {
  return `${registry}/${repository}${digest ? `@${digest}` : `:${tag}`}`
}

/** Nothing is pulled, so unless the name has a digest this one is made from the name. */
export function imageId(image: Image): string {
  const digest = image.digest ?? `sha256:${createHash('sha256').update(fullName(image)).digest('hex')}`
  return fullName({ ...image, digest })
}

export function pullError(image: Image, failure: PullFailure): string {
  const name = fullName(image)
  const failed = `failed to pull and unpack image "${name}": failed to resolve reference "${name}"`
  if (failure === 'image-not-found') return `rpc error: code = NotFound desc = ${failed}: ${name}: not found`
  if (failure === 'image-pull-denied') {
    return `${failed}: pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed`
  }
  const host = image.registry === 'docker.io' ? 'registry-1.docker.io' : image.registry
  const [scheme, port] = /^(?:localhost|127\.[\d.]+)(?::|$)/.test(host) ? ['http', 80] : ['https', 443]
  const url = `${scheme}://${host}/v2/${image.repository}/manifests/${image.digest ?? image.tag}`
  const address = /:\d+$/.test(host) ? host : `${host}:${port}`
  return `${failed}: failed to do request: Head "${url}": dial tcp ${address}: connect: connection refused`
}
