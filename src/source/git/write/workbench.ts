import { GitError } from '../command.ts'
import type { GitContext } from '../context.ts'
import type { Remote } from '../remote.ts'
import { Store } from '../store.ts'

/**
 * Lends a repository of its own that holds these commits. The one that serves snapshots will not do: its
 * fetches cut history short, and it may be discarded at any moment.
 */
export async function withStore<T>(
  remote: Remote,
  context: GitContext,
  commits: string[],
  use: (store: Store) => Promise<T>,
): Promise<T> {
  const store = new Store(remote, context)
  try {
    await store.fetchShallow(commits).catch(async (error) => {
      // Some servers send no commit by its id, or none that a branch has just left behind.
      if (!(error instanceof GitError)) throw error
      await store.fetchHistory()
    })
    return await use(store)
  } finally {
    await store.discard()
  }
}
