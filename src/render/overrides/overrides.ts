// Finds overrides that do nothing, by rendering with other values in their place.
import type { Recipe, Tool } from '../../delivery/recipe.ts'
import { prepareRender, type RenderRequest } from '../render.ts'
import type { Findings } from './finding.ts'
import { checkHelm } from './helm.ts'
import { checkKustomize } from './kustomize.ts'
import { Renders, type RendersOptions } from './renders.ts'

export type { IneffectiveOverride } from './finding.ts'

export interface ProbeOptions extends RendersOptions {
  /** Also test the keys of values files and inline values. */
  valuesKeys?: boolean
}

const MAX_RENDERS = 60
/** Values files hold many more keys, and whoever asks for them is waiting for the answer. */
const MAX_RENDERS_WITH_VALUES = 200

export function hasOverrides({ helm, kustomize, discarded }: Recipe, tool: Tool): boolean {
  if (discarded?.length) return true
  if (tool === 'helm') return Boolean(helm.parameters?.length || helm.fileParameters?.length)
  return tool === 'kustomize' && Boolean(kustomize.images?.length)
}

/**
 * The overrides that leave the output unchanged whatever their value. It may fail as a render does
 * if the recipe cannot be rendered as it stands, and an abort rejects with its reason.
 *
 * @example
 * const { ineffective, unchecked } = await findIneffectiveOverrides({ tree, recipe }, { signal })
 */
export async function findIneffectiveOverrides(
  request: RenderRequest,
  { valuesKeys = false, ...options }: ProbeOptions = {},
): Promise<Findings> {
  const renders = new Renders(request, options, valuesKeys ? MAX_RENDERS_WITH_VALUES : MAX_RENDERS)
  const { tool } = await prepareRender(renders.request)
  const { ineffective = [], unchecked = [] } =
    tool === 'helm'
      ? await checkHelm(renders, valuesKeys)
      : tool === 'kustomize'
        ? await checkKustomize(renders)
        : {}
  return { ineffective: [...(request.recipe.discarded ?? []), ...ineffective], unchecked }
}
