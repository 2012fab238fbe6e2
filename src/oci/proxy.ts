import { BlockList, isIP } from 'node:net'
import type { Credentials } from '../delivery/source.ts'
import { proxyOf } from './credentials.ts'

export function isLoopback({ hostname }: URL): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname)
}

/** The proxy to go through, if any: the one in the credentials, else the one in Lading's environment. */
export function proxyFor(url: URL, credentials: Credentials, own: NodeJS.ProcessEnv): string | undefined {
  // Go, and so Helm, never sends loopback traffic to a proxy named in the environment.
  if (!credentials.proxy && isLoopback(url)) return undefined
  const settings = proxyOf(credentials, own)
  const proxy = settings[url.protocol === 'https:' ? 'https_proxy' : 'http_proxy'] || settings.all_proxy
  const exceptions = settings.no_proxy?.toLowerCase().match(/[^\s,]+/g) ?? []
  if (!proxy || exceptions.some((exception) => covers(exception, url))) return undefined
  return proxy.includes('://') ? proxy : `http://${proxy}`
}

/** An exception is `*`, a network, or a host with all below it and perhaps a port. */
function covers(exception: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, '')
  if (exception === '*' || exception === host) return true
  if (exception.includes('/')) return inNetwork(host, exception)
  const port = url.port || (url.protocol === 'https:' ? '443' : '80')
  const suffix = `.${exception.replace(/^\*?\./, '')}`
  return [`.${url.hostname}`, `.${url.hostname}:${port}`].some((name) => name.endsWith(suffix))
}

function inNetwork(host: string, network: string): boolean {
  const [, base = '', bits] = /^(.*)\/(\d+)$/.exec(network) ?? []
  const version = isIP(host)
  if (!version || version !== isIP(base) || Number(bits) > (version === 4 ? 32 : 128)) return false
  const family = version === 4 ? 'ipv4' : 'ipv6'
  const list = new BlockList()
  list.addSubnet(base, Number(bits), family)
  return list.check(host, family)
}
