// Image names as the kubelet parses them, which is stricter than the search in images.ts.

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
export function parseImageName(name: string): Image | string {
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
