import { APPLICATIONS } from '../../src/dialects/argocd/kinds.ts'
import { textAt } from '../../src/manifest/json.ts'
import { argo, configMap, yaml } from '../../test/support/objects.ts'
import type { Case, Figure } from '../case.ts'
import { applicationOf, namesOf } from '../fleet/contents.ts'
import { HOME } from '../rig/controller.ts'
import type { Rig } from '../rig/rig.ts'
import { median, timed } from '../rig/timing.ts'

const RUNS = 5
const OBJECTS = 20

export const waves: Case = {
  name: 'waves',
  summary: 'ConfigMaps in ten waves, and in one',
  run: measure,
}

function inWaves(count: number): string {
  return yaml(
    ...namesOf(OBJECTS).map((name, index) =>
      configMap(name, undefined, argo({ 'sync-wave': String(index % count) })),
    ),
  )
}

async function measure(rig: Rig): Promise<Figure[]> {
  const cluster = await rig.cluster()
  const repo = await rig.repo({ 'one/all.yaml': inWaves(1), 'ten/all.yaml': inWaves(10) })
  await rig.serve(cluster)
  const states = await rig.watch(cluster, APPLICATIONS, HOME, ({ status }) => ({
    sync: textAt(status, 'sync', 'status'),
    phase: textAt(status, 'operationState', 'phase'),
  }))

  // Only the sync is timed. Fetching and rendering cost the same for both, and would flatter the ratio.
  async function timeSync(path: string, name: string): Promise<number> {
    const namespace = await cluster.createNamespace(path)
    await cluster.apply(HOME, [applicationOf(name, repo.url, namespace, { path, automated: false })])
    await states.until('compared', [name], ({ sync }) => sync === 'OutOfSync')
    await cluster.settle(100)
    return timed(async () => {
      const request = { operation: { sync: {} } }
      await cluster.client.patch(APPLICATIONS, { namespace: HOME, name }, request, { fieldManager: 'bench' })
      await states.until('synced', [name], ({ sync, phase }) => sync === 'Synced' && phase === 'Succeeded')
    })
  }

  const one: number[] = []
  const ten: number[] = []
  for (const name of namesOf(RUNS)) {
    one.push(await timeSync('one', `one-${name}`))
    ten.push(await timeSync('ten', `ten-${name}`))
  }
  return [
    { what: `${OBJECTS} ConfigMaps in one wave`, value: median(one), unit: 'ms' },
    { what: 'The same in ten waves', value: median(ten), unit: 'ms' },
    { what: 'Ten waves, against one', value: median(ten) / median(one), unit: 'times', bound: { atMost: 5 } },
  ]
}
