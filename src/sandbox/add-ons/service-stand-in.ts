// Answers for the pods that would serve an APIService or convert a custom resource.
import { X509Certificate } from 'node:crypto'
import type { RequestListener } from 'node:http'
import { text } from 'node:stream/consumers'
import type { KubeClient } from '../../kube/client.ts'
import { parseJson } from '../../kube/json.ts'
import { SECRETS } from '../../kube/resources.ts'
import { type Json, type JsonMap, mapsAt, textAt, toJson } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Authority, KeyPair } from '../control-plane/authority.ts'

export const serviceStandIn: RequestListener = (request, response) => {
  text(request)
    .then((body) => {
      const reply = answer(request.url ?? '', body ? parseJson(body) : null)
      if (reply) response.writeHead(200, { 'content-type': 'application/json' }).end(toJson(reply))
      else response.writeHead(404).end("The sandbox's pods are simulated and serve nothing.")
    })
    .catch(() => response.destroy())
}

/** A conversion changes only `apiVersion`, and an aggregated API has no kinds. */
function answer(url: string, body: Json): JsonMap | undefined {
  if (textAt(body, 'kind') === 'ConversionReview') {
    const apiVersion = textAt(body, 'request', 'desiredAPIVersion')
    return {
      apiVersion: textAt(body, 'apiVersion'),
      kind: 'ConversionReview',
      response: {
        uid: textAt(body, 'request', 'uid'),
        result: { status: 'Success' },
        convertedObjects: mapsAt(body, 'request', 'objects').map((object) => ({ ...object, apiVersion })),
      },
    }
  }
  const [, groupVersion] = /^\/apis\/([^/?]+\/[^/?]+)(?:\?|$)/.exec(url) ?? []
  return groupVersion ? { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources: [] } : undefined
}

/**
 * A `caBundle` replaces the authorities that the API server trusts. A chart that sets one also puts the
 * matching certificate in a Secret for its pods, so that is served if it exists.
 */
export async function certificateFor(
  host: string,
  client: KubeClient,
  authority: Authority,
): Promise<KeyPair> {
  const [, namespace] = /^[^.]+\.([^.]+)\.svc$/.exec(host) ?? []
  const secrets = namespace ? await client.list(SECRETS, { namespace }) : []
  return secrets.flatMap((secret) => keyPairIn(secret, host))[0] ?? authority.server(host)
}

function keyPairIn(secret: KubeObject, host: string): KeyPair[] {
  const read = (name: string): string => Buffer.from(textAt(secret, 'data', name) ?? '', 'base64').toString()
  const pair = { cert: read('tls.crt'), key: read('tls.key') }
  try {
    return pair.key && new X509Certificate(pair.cert).checkHost(host) ? [pair] : []
  } catch {
    return []
  }
}
