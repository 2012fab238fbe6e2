import { ArgoDialect } from '../dialects/argocd/dialect.ts'
import { installMissing } from '../dialects/argocd/install.ts'
import { refuseBesideRival } from '../dialects/argocd/rival.ts'
import { requireApplications, unsupportedFinder } from '../dialects/argocd/takeover.ts'
import { yieldingToArgoCd } from '../dialects/argocd/yielding.ts'
import { FluxSupervisor } from '../dialects/flux/supervisor.ts'
import { Engine } from '../engine/engine.ts'
import { ShadowDialect } from '../engine/shadow.ts'
import { KubeClient } from '../kube/client.ts'
import type { ClusterConfig } from '../kube/config.ts'
import type { Log } from '../system/log.ts'
import type { SourceFlags } from './flags.ts'
import { type FluxFlags, toFluxOptions } from './flux-flags.ts'
import { openPlugins, openSources } from './sources.ts'

export interface ControllerOptions extends SourceFlags, FluxFlags {
  cluster: ClusterConfig
  namespace: string
  log: Log
  /** Changes nothing, and logs what it would. */
  shadow?: boolean
}

/** Puts the parts together. Gives the function that stops them. */
export async function startController(options: ControllerOptions): Promise<() => Promise<void>> {
  const { cluster, namespace, log, shadow, credentialCommand } = options
  const client = new KubeClient(cluster)
  const sources = openSources(options, log)
  let flux: FluxSupervisor | undefined
  const close = async (): Promise<void> => {
    await flux?.stop()
    client.close()
    await sources.close()
  }

  try {
    const plugins = await openPlugins(options, log)
    if (shadow) {
      await requireApplications(client, namespace)
    } else {
      await refuseBesideRival(client, namespace)
      await installMissing(client, namespace, log)
    }
    const fluxOptions = toFluxOptions(options)
    if (!shadow && fluxOptions.namespaces.length > 0)
      flux = new FluxSupervisor({ client, namespace, options: fluxOptions, log }, sources)
    const argo = new ArgoDialect(client, namespace, log, credentialCommand)
    const dialect = shadow
      ? new ShadowDialect(argo, unsupportedFinder(client, namespace, credentialCommand), log)
      : yieldingToArgoCd(argo, client, namespace, log)
    const engine = await Engine.start({
      client,
      namespace,
      sources: flux?.sources ?? sources,
      plugins,
      log,
      dialects: [dialect, ...(flux ? [flux.dialect] : [])],
      readOnly: shadow,
    })
    await flux?.start()
    return () => engine.stop().finally(close)
  } catch (error) {
    await close()
    throw error
  }
}
