import { resource } from '../../kube/resources.ts'
import { groupKindOf, type KindRef, type KubeObject } from '../../manifest/object.ts'

export const APPLICATIONS = resource('argoproj.io/v1alpha1', 'Application', 'applications', true)
export const PROJECTS = resource('argoproj.io/v1alpha1', 'AppProject', 'appprojects', true)

export const REFRESH = 'argocd.argoproj.io/refresh'
export const REFRESH_TIMESTAMP = 'argocd.argoproj.io/refresh-timestamp'
export const REGENERATE = 'lading.dev/regenerate'
export const HELM_HOOKS = 'lading.dev/helm-hooks'
export const HOOK_FINALIZER = 'argocd.argoproj.io/hook-finalizer'
export const CASCADE_FINALIZER = 'resources-finalizer.argocd.argoproj.io'

export function isApplication(kind: KindRef): boolean {
  return groupKindOf(kind) === groupKindOf(APPLICATIONS)
}

export function isProject(kind: KindRef): boolean {
  return groupKindOf(kind) === groupKindOf(PROJECTS)
}

/** Its owner has told every controller to leave it alone. */
export function isSkipped({ metadata }: KubeObject): boolean {
  return metadata.annotations?.['argocd.argoproj.io/skip-reconcile'] === 'true'
}

export function isCascadeFinalizer(finalizer: string): boolean {
  return ['', '/foreground', '/background'].some((suffix) => finalizer === CASCADE_FINALIZER + suffix)
}
