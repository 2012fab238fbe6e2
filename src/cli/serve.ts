import { once } from 'node:events'
import { loadContext } from '../kube/kubeconfig.ts'
import { serveProbes } from '../server/probes.ts'
import { createLog, type LogLevel } from '../system/log.ts'
import { startController } from './controller.ts'
import { type ClusterFlags, DEFAULT_NAMESPACE, type SourceFlags } from './flags.ts'
import type { FluxFlags } from './flux-flags.ts'
import { stopSignal } from './signals.ts'

interface ServeFlags extends ClusterFlags, SourceFlags, FluxFlags {
  listen?: { host: string; port: number }
  logLevel: LogLevel
  shadow?: boolean
}

export async function serve(flags: ServeFlags): Promise<void> {
  const { namespace = DEFAULT_NAMESPACE, listen } = flags
  const log = createLog(flags.logLevel)
  const { cluster } = loadContext(flags)
  let ready = false
  const probes = listen && (await serveProbes(listen, () => ready))

  try {
    const stop = await startController({ ...flags, cluster, namespace, log })
    const stopping = once(stopSignal(), 'abort')
    ready = true
    log.info(
      { server: new URL(cluster.server).origin, namespace, shadow: flags.shadow, listen: probes?.url },
      'ready',
    )
    await stopping
    ready = false
    log.info('stopping')
    await stop()
  } finally {
    probes?.close()
  }
}
