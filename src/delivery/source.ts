export interface GitSource {
  type: 'git'
  url: string
  /** `HEAD`, a branch, a tag, a full ref name, a commit or a semver range. */
  revision: string
  /** Narrows a range to the tags that start with this, and is cut off before they are compared. */
  tagPrefix?: string
  submodules: boolean
}

/** Somewhere to fetch from. Plain data without secrets, so it can be stored and compared. */
export type Source = GitSource

/** How to reach one URL. */
export interface Credentials {
  username?: string
  password?: string
  bearerToken?: string
  sshPrivateKey?: string
  /** In the format of OpenSSH's known_hosts. */
  knownHosts?: string
  /** PEM. Trusted instead of the system's authorities. */
  ca?: string
  clientCert?: string
  clientKey?: string
  /** Skips the check of the server's certificate or host key. */
  insecure?: boolean
  proxy?: string
  noProxy?: string
}

/** What one Delivery may use. It is asked for every URL reached on its behalf, submodules included. */
export type Keyring = (url: string) => Credentials

export type TreeEntry =
  | { type: 'directory' }
  | { type: 'file'; digest: string; size: number; executable: boolean }
  | { type: 'symlink'; digest: string; size: number }

/**
 * Files that never change. Paths are normalised and relative to the root, which is `''`.
 * Nothing here follows a link.
 */
export interface Tree {
  entry(path: string): TreeEntry | undefined
  /** The names in a directory, in byte order. */
  list(directory: string): string[]
  /** A file's content, or a link's target. Content that cannot be had is an error, never empty. */
  read(path: string): Promise<Buffer>
}

/** A source at one revision. */
export interface Snapshot {
  /** Names this content for good: a commit, a chart version or a digest. */
  revision: string
  tree: Tree
}
