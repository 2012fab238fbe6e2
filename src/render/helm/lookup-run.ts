import { join } from 'node:path'
import type { Capabilities } from '../../delivery/recipe.ts'
import type { Lookup } from '../lookup.ts'
import { type Invocation, type Outcome, runTool } from '../workspace.ts'
import { withLookupProxy } from './lookup-proxy.ts'

const UNKNOWN_KIND = /no matches for kind "([^"]+)" in version "([^"]+)"/g
const KUBECONFIG = 'kubeconfig'

/**
 * Only `--dry-run=server` turns `lookup` on, and in that mode Helm refuses objects of kinds that it is not told of.
 * Telling it and running it again keeps the output exactly what Helm prints, which a post-renderer would not.
 */
export async function runWithLookup(
  invocation: Invocation,
  lookup: Lookup,
  capabilities: Partial<Capabilities>,
  signal: AbortSignal | undefined,
): Promise<Outcome> {
  const [command = '', ...rest] = invocation.args
  const args = [command, '--dry-run=server', '--disable-openapi-validation', ...rest]
  const afterwards = new Set<string>()

  for (;;) {
    const outcome = await withLookupProxy(
      lookup,
      { ...capabilities, afterwards: [...afterwards] },
      (kubeconfig) => {
        const extras = new Map([...(invocation.extras ?? []), [KUBECONFIG, kubeconfig]])
        return runTool(
          {
            ...invocation,
            args,
            extras,
            env: (folder) => ({ KUBECONFIG: join(folder, KUBECONFIG), HELM_QPS: '10000' }),
          },
          signal,
        )
      },
    )
    const unknown =
      'complaint' in outcome
        ? [...outcome.complaint.matchAll(UNKNOWN_KIND)].map(([, kind, version]) => `${version}/${kind}`)
        : []
    if (unknown.every((kind) => afterwards.has(kind))) return outcome
    for (const kind of unknown) afterwards.add(kind)
  }
}
