import { dig, mapsAt, textAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'

/** Where an Application can be reached, by its Ingresses and link annotations. Only http and https are listed. */
export function externalUrls(objects: KubeObject[]): string[] {
  const links = objects.flatMap(({ metadata }) =>
    Object.entries(metadata.annotations ?? {}).flatMap(([key, url]) =>
      key.startsWith('link.argocd.argoproj.io/') ? url : [],
    ),
  )
  const urls = [...links, ...objects.filter(({ kind }) => kind === 'Ingress').flatMap(urlsOfIngress)]
  return [...new Set(urls.filter((url) => /^(?:[^|]*\|)?https?:\/\//.test(url)))].sort()
}

function urlsOfIngress(ingress: KubeObject): string[] {
  const [balancer] = mapsAt(ingress, 'status', 'loadBalancer', 'ingress')
  const secured = mapsAt(ingress, 'spec', 'tls').map((entry) => dig(entry, 'hosts'))
  return mapsAt(ingress, 'spec', 'rules').flatMap((rule) => {
    const host = textAt(rule, 'host') ?? textAt(balancer, 'hostname') ?? textAt(balancer, 'ip')
    if (!host) return []
    const covers = (name: unknown): boolean => name === host || name === host.replace(/^[^.]+/, '*')
    const scheme = secured.some((hosts) => !Array.isArray(hosts) || hosts.some(covers)) ? 'https' : 'http'
    return mapsAt(rule, 'http', 'paths').map(
      (path) => `${scheme}://${host}${(textAt(path, 'path') ?? '').replace(/\*$/, '')}`,
    )
  })
}
