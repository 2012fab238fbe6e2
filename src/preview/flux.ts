import { isFluxDelivery } from '../dialects/flux/kinds.ts'
import { Library } from '../dialects/flux/offline/library.ts'
import { removalOf } from '../dialects/flux/offline/removal.ts'
import { gapsOf, translateFrom } from '../dialects/flux/offline/translate.ts'
import { DEFAULT_OPTIONS } from '../dialects/flux/options.ts'
import { isUnfollowedKind, validateResource } from '../dialects/flux/validation.ts'
import type { PreviewDialect } from './dialect.ts'

export const FLUX: PreviewDialect = {
  nouns: ['Kustomization', 'HelmRelease'],
  // An API version, and not the name of a label.
  telltales: [[/\.fluxcd\.io\/v\d/]],
  validate: async (document, isPatch) => validateResource(document, isPatch),
  reader(_given, { namespace = 'flux-system', repo = [], featureGates = {} }, sources) {
    const options = { ...DEFAULT_OPTIONS, featureGates }
    const library = new Library({
      options,
      sources,
      namespace,
      local: repo.map(([url]) => url),
      isPartial: true,
    })
    return {
      warnings: [],
      sources: library.sources,
      learn: ({ object, origin }) => library.show(object, origin),
      declares: isFluxDelivery,
      isUnfollowed: isUnfollowedKind,
      async translate({ object, origin }) {
        const { delivery, warnings, sourceless, ...readiness } = await translateFrom(library, object, origin)
        const advice = `no file declares its source. Give the file that does, or a folder with --repo ${sourceless}=FOLDER`
        return {
          ...readiness,
          delivery: sourceless ? { ...delivery, invalid: advice } : delivery,
          cluster: delivery.destination.server,
          removal: removalOf(object),
          lends: !delivery.helmRelease,
          warnings: [...gapsOf(object, 'unsupported'), ...warnings],
        }
      },
    }
  },
}
