import { asFailure, Failure } from '../../delivery/failure.ts'
import { inTurn } from '../../engine/render-turns.ts'
import { mask } from '../../manifest/mask.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { toYaml } from '../../manifest/yaml.ts'
import { ANY_NOUN, EVERY_DIALECT } from '../../preview/dialects.ts'
import { delivered, Studio } from '../../preview/studio.ts'
import {
  type Application,
  faultsOf,
  firstFailures,
  type Maker,
  survey,
  warningsAbout,
} from '../../preview/survey.ts'
import { findIneffectiveOverrides } from '../../render/overrides/overrides.ts'
import { readManifests } from '../files.ts'
import { printData, say } from '../output.ts'
import { withWorkshop } from '../sources.ts'
import { type PreviewFlags, studioOptions, warn } from './options.ts'

interface RenderFlags extends PreviewFlags {
  showSecrets?: boolean
  lint?: boolean
}

export async function render(paths: string[], flags: RenderFlags): Promise<void> {
  const given = await readManifests(paths)
  const studio = new Studio({ ...studioOptions(flags), findsGenerated: false })

  await withWorkshop(flags, flags.repo ?? [], async (workshop) => {
    const { applications, makers, warnings } = await survey(given, {
      dialect: EVERY_DIALECT,
      options: flags,
      studio,
      workshop,
      renderAll: !flags.setsOnly,
    })
    warn([...warnings, ...applications.flatMap(warningsAbout)])
    const followed = flags.setsOnly ? [] : applications
    const errors = [
      ...makers.flatMap((maker) => faultsOf(maker).map((fault) => `${maker.title}: ${fault}`)),
      ...firstFailures(applications).map(({ title, failure }) => `${title}: ${failure?.message}`),
    ]
    if (followed.length + makers.length + errors.length === 0)
      throw new Failure(`no ${flags.setsOnly ? 'ApplicationSet' : ANY_NOUN} was found in ${paths.join(', ')}`)

    for (const error of errors) say(`error: ${error}`)
    if (errors.length > 0) {
      // Part of the objects could be taken for all of them by whatever reads the output.
      const rendered = applications.filter(({ failure }) => !failure).length
      if (rendered > 0 && !flags.setsOnly)
        say(`${rendered} of ${applications.length} could be rendered. No object is printed unless all can.`)
      process.exitCode = 2
      return
    }

    const objects = [
      ...makers.flatMap(applicationsOf),
      ...(await Promise.all(followed.map(objectsOf))).flat(),
    ]
    const items = flags.showSecrets ? objects : objects.map((object) => mask(object))
    if (!printData({ apiVersion: 'v1', kind: 'List', items }, flags.output)) {
      process.stdout.write(items.map((object) => `---\n${toYaml(object)}`).join(''))
    }
    if (flags.lint) await lint(followed)
  })
}

function applicationsOf({ forecast }: Maker): KubeObject[] {
  return forecast.made.map(({ object }) => object)
}

async function objectsOf({ delivery, draft }: Application): Promise<KubeObject[]> {
  const manifests = (await draft?.render())?.flatMap((generation) => generation.manifests) ?? []
  return delivered(delivery, manifests).map(({ object }) => object)
}

async function lint(applications: Application[]): Promise<void> {
  const results = await Promise.all(
    applications.flatMap(({ title, draft }) =>
      (draft?.parts ?? []).map(async ({ request }) => ({
        title,
        found: await findIneffectiveOverrides(request, { valuesKeys: true, inTurn }).catch(asFailure),
      })),
    ),
  )
  for (const { title, found } of results) {
    if (found instanceof Failure) {
      say(`error: ${title}: its overrides cannot be tested: ${found.message}`)
      process.exitCode = 2
      continue
    }
    for (const { message } of found.ineffective) say(`ineffective: ${title}: ${message}`)
    if (found.ineffective.length > 0) process.exitCode ??= 1
    if (found.unchecked.length > 0)
      say(`warning: ${title}: the limit on renders left these untested: ${found.unchecked.join(', ')}`)
  }
}
