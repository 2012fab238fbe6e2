import { renderError } from '../../delivery/failure.ts'
import type { KustomizeOptions } from '../../delivery/recipe.ts'
import { type Manifest, parseManifests } from '../../manifest/manifests.ts'
import { decodeText, parseYaml } from '../../manifest/yaml.ts'
import { expandGlob, isGlob } from '../expand-glob.ts'
import type { Inputs } from '../inputs.ts'
import { manifestsFrom } from '../output.ts'
import type { Job, RunOptions, Walked } from '../renderer.ts'
import { inWorkspace, runTool, versionOf } from '../workspace.ts'
import { editKustomization } from './edits.ts'
import { handOver } from './kustomization.ts'
import { type Build, isRemote, walkKustomization } from './walk.ts'

export async function prepareKustomize({ inputs, folder, recipe }: Job): Promise<Walked> {
  const options = { ...recipe.kustomize, components: await findComponents(inputs, folder, recipe.kustomize) }
  const build = await walkKustomization(inputs, folder, (top, file) => editKustomization(top, options, file))
  const restrictor = options.loadFromAnywhere ? 'LoadRestrictionsNone' : 'LoadRestrictionsRootOnly'
  const args = ['build', `--load-restrictor=${restrictor}`, inWorkspace(folder)]

  async function run({ signal }: RunOptions): Promise<Manifest[]> {
    await checkYaml(inputs, build, signal)
    const replaced = new Map(
      [...build.documents].map(([path, documents]) => [inWorkspace(path), handOver(documents)]),
    )
    const outcome = await runTool({ program: 'kustomize', args, inputs, replaced }, signal)
    if ('output' in outcome) return manifestsFrom(build.file, outcome.output)
    throw await explain(outcome.complaint, inputs, build)
  }

  return { circumstances: await versionOf('kustomize'), run }
}

/** The components that the options add, with globs expanded. The walk reports any that is missing. */
async function findComponents(inputs: Inputs, folder: string, options: KustomizeOptions): Promise<string[]> {
  const components: string[] = []
  for (const component of options.components ?? []) {
    if (isRemote(component) || !(isGlob(component) || options.ignoreMissingComponents)) {
      components.push(component)
      continue
    }
    const matches = await expandGlob(inputs, folder, component, `the component "${component}"`)
    if (matches.length > 0) components.push(...(isGlob(component) ? matches : [component]))
    else if (!options.ignoreMissingComponents) components.push(component)
  }
  return components
}

/** Kustomize counts lines from the start of a document, and expands aliases without any limit. */
async function checkYaml(inputs: Inputs, build: Build, signal: AbortSignal | undefined): Promise<void> {
  const resources = [...build.resources.values()].map(({ file }) => file)
  for (const file of [...resources, ...build.yamlFiles.values()]) {
    signal?.throwIfAborted()
    parseYaml(decodeText(await inputs.read(file)), file.path)
  }
  for (const { text, place } of build.inlineYaml) parseYaml(text, place)
}

async function explain(complaint: string, inputs: Inputs, build: Build): Promise<Error> {
  // Where Kustomize blames a file of objects, reading it here gives the line as well.
  for (const { file, reference } of build.resources.values()) {
    if (!complaint.includes(`resources from '${reference}'`)) continue
    parseManifests(decodeText(await inputs.read(file)), file.path)
  }

  const problem = complaint
    // Each base is first tried as a file, and that failure is repeated at every level.
    .replace(/accumulating resources: accumulation err='.*? must resolve to a file': /g, '')
    .replace(/literal sources .*/s, 'each literal of a generator must be written as key=value')
  return renderError(`${build.file}: ${problem}`)
}
