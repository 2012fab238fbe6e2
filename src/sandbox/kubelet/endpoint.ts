// What the API server hears when it calls a node.
import type { RequestListener, ServerResponse } from 'node:http'
import type { Named } from '../../kube/client.ts'
import type { Kubelet } from './kubelet.ts'
import { formatLines, runToShow, selectLines } from './logs.ts'

const REFUSAL = {
  apiVersion: 'v1',
  kind: 'Status',
  status: 'Failure',
  reason: 'BadRequest',
  code: 400,
  message:
    "The sandbox's nodes are simulated and run no containers: logs work, but exec, attach, cp and port-forward do not.",
}

export function kubeletEndpoint(kubelet: Kubelet): RequestListener {
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'https://node')
    const [, action, namespace, name, container] = pathname.split('/')
    if (action === 'containerLogs' && name && container) {
      serveLog(kubelet, { namespace, name }, container, searchParams, response)
    } else {
      // Only a Status gets through the API server's stream translation with its words intact.
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify(REFUSAL))
    }
  }
}

function serveLog(
  kubelet: Kubelet,
  name: Named,
  container: string,
  query: URLSearchParams,
  response: ServerResponse,
): void {
  const hosted = kubelet.find(name)
  if (!hosted) return refuse(response, 404, `pod "${name.name}" does not exist`)
  const run = runToShow(hosted.pod, hosted.state, container, query.get('previous') === 'true')
  if (typeof run === 'string') return refuse(response, 400, run)

  const withTimes = query.get('timestamps') === 'true'
  let room = Number(query.get('limitBytes') ?? Infinity)
  const send = (text: string): void => {
    const bytes = Buffer.from(text).subarray(0, room)
    room -= bytes.length
    response.write(bytes)
  }
  response.writeHead(200, { 'content-type': 'text/plain' }).flushHeaders()
  send(formatLines(selectLines(run.log, query, Date.now()), withTimes))
  if (query.get('follow') !== 'true' || run.end || room === 0) return void response.end()

  let seen = run.log.length
  const unfollow = kubelet.follow(name, () => {
    const latest = kubelet.find(name)?.state.containers.get(container)?.run
    if (latest) send(formatLines(latest.log.slice(seen), withTimes))
    seen = latest?.log.length ?? 0
    if (latest && !latest.end && room > 0) return
    unfollow()
    response.end()
  })
  response.once('close', unfollow)
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'text/plain' }).end(message)
}
