// A chart's `crds/` folder. Its CRDs are created or updated before Helm runs, and are never deleted.
import { Failure, renderError } from '../delivery/failure.ts'
import type { Rollout } from '../delivery/release.ts'
import type { Discovery } from '../kube/discovery.ts'
import { CRDS } from '../kube/resources.ts'
import { contentOf } from '../manifest/content.ts'
import { mapsAt, textAt } from '../manifest/json.ts'
import { describe, isCrd, type KubeObject, refOf, withMetadata } from '../manifest/object.ts'
import { decodeText, toYaml } from '../manifest/yaml.ts'
import type { ArchivedFile } from '../render/helm/archive.ts'
import { withoutValues } from '../render/helm/complaint.ts'
import { pack } from '../render/helm/pack.ts'
import { NO_FILES } from '../render/helm/post-render.ts'
import { Inputs } from '../render/inputs.ts'
import { manifestsFrom } from '../render/output.ts'
import { runTool } from '../render/workspace.ts'
import { pause } from '../system/async.ts'
import { CHART_FILE, VALUES_FILE } from './arguments.ts'
import type { ReleaseContext } from './context.ts'

const CRD_FILE = /^(?:charts\/[^/]+\/)*crds\/.*\.(?:ya?ml|json)$/i
const TEMPLATE = /^(?:charts\/[^/]+\/)*templates\//
const SERVED_WITHIN_MS = 60_000

/** `unpacked` has its subcharts as folders. True if the cluster has gained a kind that this pass does not know of. */
export async function deliverCrds(
  unpacked: ArchivedFile[],
  policy: Rollout['crds'],
  context: ReleaseContext,
): Promise<boolean> {
  const { cluster, delivery, memory, signal } = context
  const crds = await crdsIn(unpacked, context)
  memory.crds = crds.map(refOf)
  if (policy === 'skip') return false

  const written: KubeObject[] = []
  for (const crd of crds) {
    if (policy === 'create' && (await cluster.client.get(CRDS, crd.metadata))) continue
    written.push(await cluster.client.apply(CRDS, delivery.rules.mark(crd)))
  }
  const unserved = (discovery: Discovery): KubeObject | undefined =>
    written.find((crd) => !isServed(crd, discovery))
  if (!unserved(cluster.discovery)) return false
  const deadline = Date.now() + SERVED_WITHIN_MS
  for (let crd; (crd = unserved(await cluster.rediscover())); signal.throwIfAborted()) {
    if (Date.now() > deadline) throw new Failure(`${describe(crd)} is not being served. See its conditions`)
    await pause(100, signal)
  }
  return true
}

function isServed(crd: KubeObject, discovery: Discovery): boolean {
  const [group, kind] = [textAt(crd, 'spec', 'group'), textAt(crd, 'spec', 'names', 'kind')]
  return mapsAt(crd, 'spec', 'versions').every(
    (version) =>
      !version.served ||
      discovery.kindsIn(`${group}/${textAt(version, 'name')}`).some((served) => served.kind === kind),
  )
}

async function crdsIn(files: ArchivedFile[], context: ReleaseContext): Promise<KubeObject[]> {
  const found = files.filter(({ name }) => CRD_FILE.test(name))
  const manifests = found.some(({ name }) => name.startsWith('charts/'))
    ? manifestsFrom('crds/', await ofEnabledCharts(files, context))
    : found.flatMap(({ name, content }) => manifestsFrom(name, decodeText(content)))
  return manifests
    .filter(({ object }) => isCrd(object))
    .map(({ object }) => withMetadata(contentOf(object), { namespace: undefined }))
}

/** Only Helm knows which subcharts these values turn on. Without the templates, the CRDs are all that it prints. */
async function ofEnabledCharts(
  files: ArchivedFile[],
  { release, cluster, signal }: ReleaseContext,
): Promise<string> {
  const { kubeVersion } = cluster.discovery.capabilities
  const flags = [
    '--include-crds',
    '--skip-schema-validation',
    `--kube-version=${kubeVersion}`,
    `--values=${VALUES_FILE}`,
  ]
  const extras = new Map<string, string | Buffer>([
    [CHART_FILE, pack(files.filter(({ name }) => !TEMPLATE.test(name)))],
    [VALUES_FILE, toYaml(release.content?.values ?? {})],
  ])
  const args = ['template', ...flags, `./${CHART_FILE}`]
  const outcome = await runTool({ program: 'helm', args, inputs: new Inputs(NO_FILES), extras }, signal)
  if ('complaint' in outcome) throw renderError(withoutValues(outcome.complaint))
  return outcome.output
}
