import { randomBytes } from 'node:crypto'
import { Failure } from '../delivery/failure.ts'
import { type Configuration, toConfiguration } from '../dialects/argocd/configuration.ts'
import { isApplication } from '../dialects/argocd/kinds.ts'
import { translateOffline } from '../dialects/argocd/offline.ts'
import { describeGap } from '../dialects/argocd/support.ts'
import type { Workshop } from '../engine/prepare.ts'
import { Renders } from '../engine/renders.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { mask } from '../manifest/mask.ts'
import type { KubeObject } from '../manifest/object.ts'
import { isBuiltInNamespaced } from '../manifest/scopes.ts'
import { toYaml } from '../manifest/yaml.ts'
import { fingerprinter } from '../plan/fingerprint.ts'
import { createLog } from '../system/log.ts'
import { readManifests } from './files.ts'
import type { ClusterFlags, OutputFlags, SourceFlags } from './flags.ts'
import { printData, say } from './output.ts'
import { withWorkshop } from './sources.ts'

interface RenderFlags extends ClusterFlags, SourceFlags, OutputFlags {
  repo?: [string, string][]
  showSecrets?: boolean
}

export async function render(paths: string[], flags: RenderFlags): Promise<void> {
  const manifests = await readManifests(paths)
  const applications = manifests.filter(({ object }) => isApplication(object))
  if (applications.length === 0) throw new Failure(`no Application was found in ${paths.join(', ')}`)
  const configuration = toConfiguration(
    flags.namespace ?? '',
    manifests.map(({ object }) => object),
  )

  const rendered = await withWorkshop(flags, flags.repo ?? [], (workshop) =>
    Promise.all(applications.map((application) => renderApplication(application, configuration, workshop))),
  )
  const items = rendered.flat().map((object) => (flags.showSecrets ? object : mask(object)))
  if (!printData({ apiVersion: 'v1', kind: 'List', items }, flags.output)) {
    process.stdout.write(items.map((object) => `---\n${toYaml(object)}`).join(''))
  }
}

async function renderApplication(
  { object, file, line }: Manifest,
  configuration: Configuration,
  workshop: Workshop,
): Promise<KubeObject[]> {
  const where = `Application ${object.metadata.name} (${file}:${line})`
  const { delivery, gaps } = translateOffline(object, configuration)
  const { inputs, rules, invalid } = delivery
  try {
    if (invalid) throw new Failure(invalid)
    for (const gap of gaps) say(`warning: ${where}: ${describeGap(gap)}`)
    const snapshots = await Promise.all(
      inputs.map(({ source }) => workshop.sources.snapshot(source, rules.keyring, { since: 0 })),
    )
    const target = { isNamespaced: isBuiltInNamespaced, fingerprint: fingerprinter(randomBytes(32)) }
    const { wanted } = await new Renders(workshop, createLog('silent')).render(
      delivery,
      inputs,
      snapshots,
      target,
    )
    return [...wanted.objects, ...wanted.hooks].map((desired) => desired.object)
  } catch (error) {
    throw error instanceof Failure ? new Failure(`${where}: ${error.message}`, { cause: error }) : error
  }
}
