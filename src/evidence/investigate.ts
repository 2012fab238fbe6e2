// A diagnosis in two rounds: the first tells which pods' configuration and logs are worth reading.
import { text } from 'node:stream/consumers'
import type { Diagnosis, Unchecked } from '../delivery/cause.ts'
import { Failure } from '../delivery/failure.ts'
import { type Conclusion, diagnose } from '../diagnose/diagnose.ts'
import { logKey, type Scene } from '../diagnose/scene.ts'
import { pathOf, PODS } from '../kube/resources.ts'
import { idOf, type KubeObject, type ObjectRef } from '../manifest/object.ts'
import { configNeedsOf, secretsOf } from '../manifest/pods.ts'
import { secretsMadeBy } from '../manifest/secret-makers.ts'
import { readAll, type Reader, type Survey } from './survey.ts'

const LOGS_READ = 20
const LOG_TAIL = { tailLines: 20, limitBytes: 65_536 }
/** A node that is down can hold a request for a log for minutes. */
const LOG_WAIT_MS = 5000

/** `subjects` may be older than the survey, or of kinds that it leaves out. */
export async function investigate(
  { scene, unchecked: unlisted }: Survey,
  subjects: KubeObject[],
  cluster: Reader,
  options: { logs: boolean },
): Promise<Diagnosis> {
  scene.learn({
    objects: subjects.filter((subject) => secretsMadeBy(subject).length > 0 && !scene.get(idOf(subject))),
  })
  const conclude = (): Conclusion =>
    diagnose(
      scene,
      subjects.map((subject) => scene.get(idOf(subject)) ?? subject),
    )
  const first = conclude()
  const unchecked = [...unlisted]
  if (first.pods.length === 0) return { causes: first.causes, unchecked }

  const unread: Unchecked[] = []
  const needed = new Map(first.pods.flatMap(configOf).map((ref) => [idOf(ref), ref]))
  const missing = [...needed.values()].filter((ref) => !scene.get(idOf(ref)))
  scene.learn({ objects: await readAll(missing, cluster, unread) })

  const closed = new Set(unread.map(({ object }) => object))
  const logs = options.logs ? conclude().logs.slice(0, LOGS_READ) : []
  await Promise.all(
    logs.map(async (log) => {
      const isBlind = configOf(log.pod).some((ref) => ref.kind === 'Secret' && closed.has(idOf(ref)))
      const reason = isBlind
        ? 'its Secrets may not be read, so their values could not be hidden in it'
        : await readLog(log, scene, cluster)
      if (reason) unchecked.push({ object: idOf(log.pod), check: 'the log', reason })
    }),
  )
  return { causes: conclude().causes, unchecked }
}

function configOf({ spec, metadata: { namespace = '' } }: KubeObject): ObjectRef[] {
  return [...secretsOf(spec).map((name) => ({ kind: 'Secret', name })), ...configNeedsOf(spec)].map(
    ({ kind, name }) => ({ apiVersion: 'v1', kind, namespace, name }),
  )
}

/** Gives the reason if it cannot. */
async function readLog(
  { pod, container, previous }: Conclusion['logs'][number],
  scene: Scene,
  { client }: Reader,
): Promise<string | undefined> {
  const { namespace, name } = pod.metadata
  const signal = AbortSignal.timeout(LOG_WAIT_MS)
  try {
    const path = pathOf(PODS, { namespace, name, subresource: 'log' })
    const log = await text(
      await client.requests.stream({ path, query: { container, previous, ...LOG_TAIL }, signal }),
    )
    scene.learn({ logs: new Map([[logKey(pod, container), log]]) })
    return undefined
  } catch (error) {
    if (signal.aborted) return `its node did not answer within ${LOG_WAIT_MS / 1000} s`
    if (error instanceof Failure) return error.message
    throw error
  }
}
