// Which logins in a pod's pull secrets a kubelet would try for an image.
import { z } from 'zod'
import { matchesGlob } from '../manifest/glob.ts'
import type { Image } from '../manifest/image-name.ts'
import { dig, textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { jsonIn } from './bytes.ts'

export interface PullLogin {
  /** The name of the Secret that holds it. */
  secret: string
  username: string
  password: string
}

const Entries = z.record(
  z.string(),
  z.object({ username: z.string().nullish(), password: z.string().nullish(), auth: z.string().nullish() }),
)

/** The most specific first. A Secret of another type, or one that cannot be read, gives none. */
export function loginsFor(image: Pick<Image, 'registry' | 'repository'>, secrets: KubeObject[]): PullLogin[] {
  const all = secrets.flatMap(loginsIn)
  const matching = all.filter(({ place }) => covers(place, image))
  const ofHub = all.filter(({ place }) => image.registry === 'docker.io' && place === 'index.docker.io')
  return (matching.length > 0 ? matching : ofHub)
    .sort((a, b) => b.place.length - a.place.length)
    .map(({ login }) => login)
}

function loginsIn(secret: KubeObject): { place: string; login: PullLogin }[] {
  const entries =
    secret.type === 'kubernetes.io/dockerconfigjson'
      ? dig(jsonAt(secret, '.dockerconfigjson'), 'auths')
      : secret.type === 'kubernetes.io/dockercfg' && jsonAt(secret, '.dockercfg')
  return Object.entries(Entries.safeParse(entries).data ?? {}).map(([address, entry]) => {
    const [username, ...rest] = entry.auth
      ? Buffer.from(entry.auth, 'base64').toString().split(':')
      : [entry.username, entry.password]
    const place = address
      .replace(/^https?:\/\//, '')
      .replace(/^([^/]*)\/v[12]\//, '$1/')
      .replace(/^([^/]*)\/$/, '$1')
    return {
      place,
      login: { secret: secret.metadata.name, username: username ?? '', password: rest.join(':') },
    }
  })
}

/** A Secret that is yet to be applied may hold its value as `stringData`. */
function jsonAt(secret: KubeObject, key: string): unknown {
  const plain = textAt(secret, 'stringData', key)
  return jsonIn(plain ? Buffer.from(plain) : Buffer.from(textAt(secret, 'data', key) ?? '', 'base64'))
}

/** A `*` stands for part of one label of the host. The port must be equal, and the path a prefix. */
function covers(place: string, { registry, repository }: Pick<Image, 'registry' | 'repository'>): boolean {
  const [host = '', ...path] = place.split('/')
  const fits = host === registry || matchesGlob(host, registry, { separator: '.' })
  return fits && portOf(host) === portOf(registry) && repository.startsWith(path.join('/'))
}

function portOf(address: string): string | undefined {
  return /:\d+$/.exec(address)?.[0]
}
