import type { ImageTools } from '../../../images/tools.ts'
import type { ImageContext } from '../../../images/updater.ts'
import type { KubeClient } from '../../../kube/client.ts'
import { EventRecorder } from '../../../kube/events.ts'
import { SECRETS } from '../../../kube/resources.ts'
import type { KubeObject, Labels } from '../../../manifest/object.ts'
import type { Log } from '../../../system/log.ts'
import type { Configuration } from '../configuration.ts'
import { Destinations } from './destinations.ts'
import { Logins } from './logins.ts'
import { rivalFinder } from './rival.ts'
import { type ReadSecret, secretReader } from './secrets.ts'
import type { ImageUpdater } from './subscriptions.ts'

export interface ScopeOptions {
  configuration: Configuration
  updaters: ImageUpdater[]
  logins: Logins
  dryRun?: boolean
  signal?: AbortSignal
  onWrite?: (app: KubeObject) => void
  /** Called before the updater itself asks for a refresh, with the annotations that it will set. */
  onRefresh?: (app: KubeObject, annotations: Labels) => void
}

/** What the Applications that are looked at together share. */
export interface Scope extends ScopeOptions {
  client: KubeClient
  log: Log
  tools: ImageTools
  events: EventRecorder
  destinations: Destinations
  readSecret: ReadSecret
  findRival: (namespace: string) => Promise<string | undefined>
  /** Answers from registries and repositories are new enough from this time on. */
  since: number
}

export function openLogins(client: KubeClient): Logins {
  return new Logins({ readSecret: (namespace, name) => client.get(SECRETS, { namespace, name }) })
}

export async function withScope<T>(
  context: ImageContext,
  options: ScopeOptions,
  use: (scope: Scope) => Promise<T>,
): Promise<T> {
  const { client, namespace, log } = context
  const scope = {
    ...options,
    client,
    log,
    since: Date.now(),
    tools: await context.tools(),
    events: new EventRecorder(client, log),
    destinations: new Destinations(client, options.configuration),
    readSecret: secretReader(client),
    findRival: rivalFinder(client, namespace),
  }
  try {
    return await use(scope)
  } finally {
    scope.destinations.close()
    await scope.events.flush()
  }
}
