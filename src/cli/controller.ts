import { ArgoDialect } from '../dialects/argocd/dialect.ts'
import { installMissing } from '../dialects/argocd/install.ts'
import { Engine } from '../engine/engine.ts'
import { KubeClient } from '../kube/client.ts'
import type { ClusterConfig } from '../kube/config.ts'
import type { Log } from '../system/log.ts'
import type { SourceFlags } from './flags.ts'
import { openPlugins, openSources } from './sources.ts'

export interface ControllerOptions extends SourceFlags {
  cluster: ClusterConfig
  namespace: string
  log: Log
}

/** Puts the parts together. Gives the function that stops them. */
export async function startController(options: ControllerOptions): Promise<() => Promise<void>> {
  const { cluster, namespace, log } = options
  const client = new KubeClient(cluster)
  const sources = openSources(options, log)
  const close = async (): Promise<void> => {
    client.close()
    await sources.close()
  }

  try {
    const plugins = await openPlugins(options, log)
    await installMissing(client, namespace, log)
    const engine = await Engine.start({
      client,
      namespace,
      sources,
      plugins,
      log,
      dialects: [new ArgoDialect(client, namespace, log, options.credentialCommand)],
    })
    return () => engine.stop().finally(close)
  } catch (error) {
    await close()
    throw error
  }
}
