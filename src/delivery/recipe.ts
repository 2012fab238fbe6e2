import type { JsonMap } from '../manifest/json.ts'
import type { Labels } from '../manifest/object.ts'

export type Tool = 'directory' | 'helm' | 'kustomize'

/** How to turn a tree into objects. Variables are already expanded. */
export interface Recipe {
  /** The folder to render, as the user wrote it. */
  path: string
  /** Left out, the files in the folder decide. */
  tool?: Tool
  /** Tools that the administrator has switched off. Their folders are read as plain files. */
  disabledTools?: Tool[]
  directory: DirectoryOptions
  helm: HelmOptions
  kustomize: KustomizeOptions
}

export interface DirectoryOptions {
  recurse?: boolean
  /** One glob each on the path below the folder. `*` crosses `/`, and exclusion wins. */
  include?: string
  exclude?: string
  /** Read files of any name, not only `.yaml`, `.yml` and `.json`. */
  anyExtension?: boolean
  /** A file that holds this text is left out. */
  skipMarker?: string
}

export interface HelmOptions {
  releaseName: string
  namespace: string
  /** Relative to the chart, or to the root with a leading `/`. May be globs. */
  valueFiles?: string[]
  ignoreMissingValueFiles?: boolean
  /** Stronger than the files. Text is handed to Helm as written. */
  values?: string | JsonMap
  parameters?: { name: string; value: string; forceString?: boolean }[]
  fileParameters?: { name: string; path: string }[]
  skipCrds?: boolean
  skipTests?: boolean
  skipSchemaValidation?: boolean
  /** These replace what the cluster reports. */
  kubeVersion?: string
  apiVersions?: string[]
}

export interface KustomizeOptions {
  namePrefix?: string
  nameSuffix?: string
  namespace?: string
  /** As `kustomize edit set image` takes them: `name:tag`, `name@digest`, `old=new:tag`. */
  images?: string[]
  replicas?: { name: string; count: number }[]
  commonLabels?: Labels
  labelWithoutSelector?: boolean
  labelIncludeTemplates?: boolean
  forceCommonLabels?: boolean
  commonAnnotations?: Labels
  forceCommonAnnotations?: boolean
  patches?: JsonMap[]
  components?: string[]
  ignoreMissingComponents?: boolean
  /** Lets a kustomization read files outside its own folder, though never outside the tree. */
  loadFromAnywhere?: boolean
}

/** What charts may ask about the cluster that they are rendered for. */
export interface Capabilities {
  /** Numbers only, such as `1.34.3`. */
  kubeVersion: string
  /** Both `group/version` and `group/version/Kind`, sorted. */
  apiVersions: string[]
}
