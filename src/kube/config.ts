/** How to reach one API server, and as whom. */
export interface ClusterConfig {
  server: string
  /** PEM. Trusted instead of the system's authorities. */
  ca?: string
  insecure?: boolean
  serverName?: string
  proxyUrl?: string
  user: UserConfig
}

export interface UserConfig {
  token?: string
  /** Read again as it rotates. Preferred to `token`. */
  tokenFile?: string
  username?: string
  password?: string
  clientCert?: string
  clientKey?: string
  exec?: ExecConfig
  impersonate?: Impersonation
}

export interface Impersonation {
  user: string
  uid?: string
  groups?: string[]
  extra?: Record<string, string[]>
}

export interface ExecConfig {
  apiVersion: string
  command: string
  args: string[]
  env: Record<string, string>
  installHint?: string
  provideClusterInfo?: boolean
  /** The cluster's `client.authentication.k8s.io/exec` extension. */
  clusterConfig?: unknown
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always'
}
