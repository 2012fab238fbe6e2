// Images, and failed pulls, as containerd reports them.
import { createHash } from 'node:crypto'
import { STATUS_CODES } from 'node:http'
import { fullName, type Image } from '../../manifest/image-name.ts'
import type { PullFailure } from './script.ts'

/** By the code of the fault in Node. Anything else is put as a timeout. */
const NETWORK_FAULTS: [RegExp, (host: string, address: string) => string][] = [
  [/ECONNREFUSED/, (_, address) => `dial tcp ${address}: connect: connection refused`],
  [/ENOTFOUND|EAI_AGAIN/, (host) => `dial tcp: lookup ${host.replace(/:\d+$/, '')}: no such host`],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH/, () => 'http: server gave HTTP response to HTTPS client'],
  [/CERT|UNABLE_TO_VERIFY/, () => 'x509: certificate signed by unknown authority'],
]

/** Nothing is pulled, so unless the name has a digest this one is made from the name. */
export function imageId(image: Image): string {
  const digest = image.digest ?? `sha256:${createHash('sha256').update(fullName(image)).digest('hex')}`
  return fullName({ ...image, digest })
}

/** `fault` is the HTTP status, or the network's code, with which an unreachable registry failed. */
export function pullError(
  image: Image,
  failure: PullFailure,
  fault: number | string = 'ECONNREFUSED',
): string {
  const name = fullName(image)
  const failed = `failed to pull and unpack image "${name}": failed to resolve reference "${name}"`
  if (failure === 'image-not-found') return `rpc error: code = NotFound desc = ${failed}: ${name}: not found`
  if (failure === 'image-pull-denied') {
    return `${failed}: pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed`
  }
  const host = image.registry === 'docker.io' ? 'registry-1.docker.io' : image.registry
  const reference = image.digest ?? image.tag
  if (typeof fault === 'number')
    return `${failed}: pulling from host ${host} failed with status code [manifests ${reference}]: ${fault} ${STATUS_CODES[fault] ?? ''}`

  const [scheme, port] = /^(?:localhost|127\.[\d.]+)(?::|$)/.test(host) ? ['http', 80] : ['https', 443]
  const url = `${scheme}://${host}/v2/${image.repository}/manifests/${reference}`
  const address = /:\d+$/.test(host) ? host : `${host}:${port}`
  const said = NETWORK_FAULTS.find(([code]) => code.test(fault))?.[1](host, address)
  return `${failed}: failed to do request: Head "${url}": ${said ?? `dial tcp ${address}: i/o timeout`}`
}
