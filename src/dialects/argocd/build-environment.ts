import type { Labels } from '../../manifest/object.ts'
import type { AppSource } from './schema.ts'

/** The Application for which a source is rendered. */
export interface Builder {
  /** Without a namespace. */
  name: string
  instance: string
  project: string
  /** The destination's. */
  namespace: string
}

export function buildEnvironment(builder: Builder, source: AppSource, revision: string): Labels {
  return {
    ARGOCD_APP_NAME: builder.instance,
    ARGOCD_APP_NAMESPACE: builder.namespace,
    ARGOCD_APP_PROJECT_NAME: builder.project,
    ARGOCD_APP_REVISION: revision,
    ARGOCD_APP_REVISION_SHORT: revision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: revision.slice(0, 8),
    ARGOCD_APP_SOURCE_REPO_URL: source.repoURL,
    ARGOCD_APP_SOURCE_PATH: source.path ?? '',
    ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision ?? '',
  }
}

/** Replaces `$NAME` and `${NAME}`. As in Argo CD, an unknown name becomes empty and `$$` is a dollar sign. */
export function expand(text: string, environment: Labels): string {
  return text.replaceAll(
    /\$(?:\{([^}]*)\}|([*#$@!?\d-])|(\w+))/g,
    (_match, braced?: string, special?: string, bare?: string) => {
      const name = braced ?? special ?? bare ?? ''
      if (name === '$') return '$'
      return Object.hasOwn(environment, name) ? (environment[name] ?? '') : ''
    },
  )
}
