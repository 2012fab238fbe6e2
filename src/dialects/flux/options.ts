/** What Flux's controllers take as flags. */
export interface FluxOptions {
  /** Globs for the namespaces whose resources are acted on. */
  namespaces: string[]
  /** Refuses a reference to a source in another namespace. */
  noCrossNamespaceRefs?: boolean
  noRemoteBases?: boolean
  /** Acted as by a resource that names no account of its own. */
  defaultServiceAccount?: string
  /** By Flux's names, such as `StrictPostBuildSubstitutions`. One that is left out has Flux's default. */
  featureGates: Record<string, boolean>
  /** The programs that a kubeconfig may run for its credentials. */
  credentialCommands: string[]
}

export const DEFAULT_OPTIONS: FluxOptions = { namespaces: ['*'], featureGates: {}, credentialCommands: [] }
