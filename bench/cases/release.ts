import { join } from 'node:path'
import { isReady } from '../../src/dialects/flux/conditions.ts'
import { GIT_REPOSITORIES, HELM_RELEASES, REQUESTED_AT } from '../../src/dialects/flux/kinds.ts'
import type { Resource } from '../../src/kube/resources.ts'
import { type JsonMap, textAt } from '../../src/manifest/json.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import { run } from '../../src/system/process.ts'
import { tool } from '../../src/system/tools.ts'
import { chart, within } from '../../test/support/objects.ts'
import type { Case, Figure } from '../case.ts'
import { namesOf, objectsOf } from '../fleet/contents.ts'
import type { Item } from '../rig/cluster.ts'
import { HOME } from '../rig/controller.ts'
import type { Rig } from '../rig/rig.ts'
import { median, timed } from '../rig/timing.ts'

const RUNS = 5
const TEMPLATES = namesOf(5).flatMap((name) =>
  objectsOf(name, 'hello').map(([{ kind }, object]) => [`templates/${name}-${kind}.yaml`, toYaml(object)]),
)

export const release: Case = {
  name: 'release',
  summary: 'installing a HelmRelease, and reconciling one that is unchanged',
  long: true,
  run: measure,
}

function item(resource: Resource, name: string, spec: JsonMap): Item {
  const { apiVersion, kind } = resource
  return [resource, { apiVersion, kind, metadata: { name }, spec: { interval: '1h', ...spec } }]
}

async function measure(rig: Rig): Promise<Figure[]> {
  const files = within('shop', chart('shop', Object.fromEntries(TEMPLATES)))
  const [{ path: helm }, cluster, repo] = await Promise.all([tool('helm'), rig.cluster(), rig.repo(files)])
  const controller = await rig.serve(cluster)
  const sources = await rig.watch(cluster, GIT_REPOSITORIES, HOME, isReady)
  const releases = await rig.watch(cluster, HELM_RELEASES, HOME, (object) => ({
    isReady: isReady(object),
    handled: textAt(object, 'status', 'lastHandledReconcileAt'),
  }))
  await cluster.apply(HOME, [item(GIT_REPOSITORIES, 'shop', { url: repo.url, ref: { branch: 'main' } })])
  await sources.until('fetched', ['shop'], Boolean)

  const names = namesOf(RUNS)
  const [alone, ours]: [number[], number[]] = [[], []]
  for (const name of names) {
    const [plain, targetNamespace] = [
      await cluster.createNamespace('helm'),
      await cluster.createNamespace('release'),
    ]
    const args = ['install', name, join(repo.dir, 'shop'), '--wait', '--namespace', plain]
    const options = {
      env: { KUBECONFIG: cluster.kubeconfigPath, HOME: repo.dir },
      timeoutMs: 120_000,
      maxOutputBytes: 2 ** 24,
    }
    await cluster.settle()
    alone.push(
      await timed(async () => {
        const { exitCode, stderr } = await run(helm, args, options)
        if (exitCode !== 0) throw new Error(`helm failed: ${stderr}`)
      }),
    )

    const spec = {
      targetNamespace,
      chart: { spec: { chart: 'shop', sourceRef: { kind: 'GitRepository', name: 'shop' } } },
    }
    await cluster.settle()
    ours.push(
      await timed(async () => {
        await cluster.apply(HOME, [item(HELM_RELEASES, name, spec)])
        await releases.until('ready', [name], (seen) => seen.isReady)
      }),
    )
  }

  const before = controller.logged('helm started').length
  if (before !== RUNS) throw new Error(`${RUNS} installs started Helm ${before} times`)
  const patch = { metadata: { annotations: { [REQUESTED_AT]: 'again' } } }
  for (const name of names)
    await cluster.client.patch(HELM_RELEASES, { namespace: HOME, name }, patch, { fieldManager: 'bench' })
  await releases.until('reconciled', names, ({ handled }) => handled === 'again')

  return [
    { what: 'One helm install --wait', value: median(alone), unit: 'ms' },
    { what: 'Install', value: median(ours), unit: 'ms' },
    {
      what: 'Install, against Helm',
      value: median(ours) / median(alone),
      unit: 'times',
      bound: { atMost: 2 },
    },
    {
      what: 'Unchanged, Helm processes',
      value: controller.logged('helm started').length - before,
      bound: { exactly: 0 },
    },
  ]
}
