import { isApplication, isCascadeFinalizer } from '../dialects/argocd/kinds.ts'
import {
  clusterNamedBy,
  isUnsupportedKind,
  offlineConfiguration,
  translateOffline,
} from '../dialects/argocd/offline.ts'
import { describeGap } from '../dialects/argocd/support.ts'
import { validateResource } from '../dialects/argocd/validate.ts'
import { idOf, refOf } from '../manifest/object.ts'
import type { PreviewDialect } from './dialect.ts'

export const ARGO_CD: PreviewDialect = {
  nouns: ['Application'],
  // The API group itself, and not the end of an annotation's name.
  telltales: [[/(?<![\w.-])argoproj\.io\b/, /\bApplication(?:Set)?\b/]],
  validate: validateResource,
  reader(given, options, sources) {
    const configuration = offlineConfiguration(given, options)
    return {
      warnings: configuration.settings.problems,
      sources,
      learn() {},
      declares: isApplication,
      isUnfollowed: isUnsupportedKind,
      async translate({ object }) {
        const { delivery, gaps } = translateOffline(object, configuration)
        const { namespace = options.namespace ?? 'argocd', finalizers } = object.metadata
        const deletes = Array.isArray(finalizers) && finalizers.some(isCascadeFinalizer)
        const because = deletes
          ? "the application's finalizer cascades"
          : 'the application has no finalizer that cascades'
        return {
          id: idOf({ ...refOf(object), namespace }),
          delivery,
          cluster: clusterNamedBy(object),
          removal: { deletes, because },
          lends: false,
          warnings: gaps.map(describeGap),
        }
      },
    }
  },
}
