import { rootCausesIn, statusOf } from '../../src/dialects/argocd/app-status.ts'
import { APPLICATIONS } from '../../src/dialects/argocd/kinds.ts'
import { DEPLOYMENTS, EVENTS } from '../../src/kube/resources.ts'
import { deployment, yaml } from '../../test/support/objects.ts'
import type { Case, Figure } from '../case.ts'
import { applicationOf, namesOf } from '../fleet/contents.ts'
import { HOME } from '../rig/controller.ts'
import type { Rig } from '../rig/rig.ts'

const RUNS = 3

function mountingAnAbsentSecret(): object {
  const web = deployment('web', { container: { volumeMounts: [{ name: 'tls', mountPath: '/tls' }] } })
  Object.assign(web.spec.template.spec, { volumes: [{ name: 'tls', secret: { secretName: 'absent' } }] })
  return web
}

const FAULTS = [
  {
    path: 'image',
    what: 'Missing image',
    code: 'ImageNotFound',
    workload: deployment('web', { pod: { annotations: { 'sandbox.lading.dev/fail': 'image-not-found' } } }),
  },
  // Of the two ways to lack a Secret this is the harder, since the pod's status says nothing.
  { path: 'config', what: 'Missing Secret', code: 'MissingConfig', workload: mountingAnAbsentSecret() },
  {
    path: 'room',
    what: 'Unschedulable pod',
    code: 'Unschedulable',
    workload: deployment('web', { container: { resources: { requests: { cpu: '999' } } } }),
  },
]

export const causes: Case = {
  name: 'causes',
  summary: 'how soon a root cause is on the Application',
  run: measure,
}

async function measure(rig: Rig): Promise<Figure[]> {
  const cluster = await rig.cluster()
  const repo = await rig.repo(
    Object.fromEntries(FAULTS.map(({ path, workload }) => [`${path}/web.yaml`, yaml(workload)])),
  )
  await rig.serve(cluster)
  const named = await rig.watch(cluster, APPLICATIONS, HOME, (app) => rootCausesIn(statusOf(app)).join())

  async function time(name: string, path: string, code: string): Promise<{ warning: number; apply: number }> {
    const namespace = await cluster.createNamespace(path)
    const seen: { apply?: number; warning?: number } = {}
    await rig.watch(cluster, DEPLOYMENTS, namespace, () => (seen.apply ??= performance.now()))
    await rig.watch(
      cluster,
      EVENTS,
      namespace,
      ({ type }) => type === 'Warning' && (seen.warning ??= performance.now()),
    )
    await cluster.apply(HOME, [applicationOf(name, repo.url, namespace, { path })])
    await named.until(`said to have ${code}`, [name], (text) => text.startsWith(`${code}: `))
    const now = performance.now()
    if (seen.apply === undefined) throw new Error(`${name} has a cause, and its Deployment was never seen`)
    // A pod's status can tell before any event does.
    return { warning: now - (seen.warning ?? now), apply: now - seen.apply }
  }

  const figures: Figure[] = []
  for (const { path, what, code } of FAULTS) {
    const runs: { warning: number; apply: number }[] = []
    for (const name of namesOf(RUNS)) runs.push(await time(`${path}-${name}`, path, code))
    const worst = (since: 'warning' | 'apply'): number => Math.max(...runs.map((run) => run[since]))
    figures.push(
      {
        what: `${what}, from the first warning`,
        value: worst('warning'),
        unit: 'ms',
        bound: { atMost: 2000 },
      },
      { what: `${what}, from the apply`, value: worst('apply'), unit: 'ms', bound: { atMost: 10_000 } },
    )
  }
  return figures
}
