import type { JsonMap } from '../manifest/json.ts'
import type { Labels } from '../manifest/object.ts'

export type Tool = 'directory' | 'helm' | 'kustomize' | 'plugin'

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
  plugin?: PluginOptions

  // These are no part of the input key.
  /** What a plugin is told of the build, such as the revision. */
  buildEnvironment?: Labels
  /** The URL of each Helm repository that a chart's dependencies may call by name. */
  helmRepositories?: Labels
  /** Where the overrides were written, for messages. */
  origins?: { parameters?: string; images?: string }
  /** Overrides that were written and never reach the tool. */
  discarded?: { name: string; origin: string; message: string }[]
}

/** A path in this tree, a URL, or a path from the root of the input that has this name. */
export type FileReference = string | { input: string; path: string }

export interface PluginOptions {
  /** Left out, the first plugin whose discovery rule matches. */
  name?: string
  /** What the user wrote for the plugin, as the variables that it will see. */
  environment: Labels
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
  jsonnet?: JsonnetOptions
}

export interface JsonnetOptions {
  extVars?: { name: string; value: string; code?: boolean }[]
  tlas?: { name: string; value: string; code?: boolean }[]
  /** Relative to the root. */
  libs?: string[]
}

export interface HelmOptions {
  releaseName: string
  namespace: string
  /** Relative to the chart, or to the root with a leading `/`. May be globs. */
  valueFiles?: FileReference[]
  ignoreMissingValueFiles?: boolean
  /** Stronger than the files. Text is handed to Helm as written. */
  values?: string | JsonMap
  parameters?: { name: string; value: string; forceString?: boolean }[]
  fileParameters?: { name: string; path: FileReference }[]
  skipCrds?: boolean
  skipTests?: boolean
  skipSchemaValidation?: boolean
  /** Sends a dependency's login to wherever its repository's index points. */
  passCredentials?: boolean
  /** These replace what the cluster reports. */
  kubeVersion?: string
  apiVersions?: string[]
  postRendering?: PostRendering
  /** The tree holds just this chart, perhaps in a folder or still packed. The version replaces its own. */
  packaged?: { version: string }
}

/** What is done to a chart's output, in this order. Its `crds/` folder is left alone. */
export interface PostRendering {
  /** Each is a kustomization with no resources of its own. */
  kustomizations: JsonMap[]
  labels: Labels
  annotations: Labels
  /** Whether hooks go through it with the other objects, by themselves, or not at all. */
  hooks: 'together' | 'apart' | 'never'
}

export interface KustomizeOptions {
  /** The path of another Kustomize, which the administrator has installed. */
  program?: string
  namePrefix?: string
  nameSuffix?: string
  namespace?: string
  /** As `kustomize edit set image` takes them: `name:tag`, `name@digest`, `old=new:tag`. */
  images?: string[]
  /** Each changes only what it gives in the entry of its name, except that a tag and a digest change as a pair. */
  imageChanges?: { name: string; newName?: string; newTag?: string; digest?: string }[]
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
  buildMetadata?: string[]
  /**
   * The top kustomization is written anew: from the folder's YAML files if it has none, and otherwise from
   * those of its fields that Kustomize knows. It may then be empty.
   */
  generate?: boolean
  /** Names may hold variables, which the dialect's hook replaces and then checks. */
  templated?: boolean
  /** Why nothing may be fetched from elsewhere. It completes a message. */
  remotesRefused?: string
  /** Lets a kustomization read files outside its own folder, though never outside the tree. */
  loadFromAnywhere?: boolean
  /** Allows `helmCharts`. */
  enableHelm?: boolean
  /** What to say when they are not allowed, if no setting would allow them. */
  chartsRefused?: string
  /** For those charts, these replace what the cluster reports. */
  kubeVersion?: string
  apiVersions?: string[]
}

/** What charts may ask about the cluster that they are rendered for. */
export interface Capabilities {
  /** Numbers only, such as `1.34.3`. */
  kubeVersion: string
  /** Both `group/version` and `group/version/Kind`, sorted. */
  apiVersions: string[]
}
