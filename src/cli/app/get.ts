import { Failure } from '../../delivery/failure.ts'
import { APPLICATIONS } from '../../dialects/argocd/kinds.ts'
import { askingRefresh, type Depth, depthOf } from '../../dialects/argocd/refresh.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { type Session, withSession } from '../session.ts'
import { type AppFlags, getApp } from './find.ts'
import { followApp } from './follow.ts'
import { noteUnanswered, progressOf, showApps } from './show.ts'

interface GetFlags extends AppFlags {
  refresh?: boolean
  hardRefresh?: boolean
  showOperation?: boolean
}

export function get(name: string, flags: GetFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const app = await getApp(name, session)
    const depth = flags.hardRefresh ? 'hard' : flags.refresh ? 'normal' : undefined
    showApps([depth ? await refreshed(app, depth, flags.timeout, session) : app], flags.output, {
      steps: flags.showOperation,
    })
    if (!depth) noteUnanswered([app])
  })
}

async function refreshed(
  before: KubeObject,
  depth: Depth,
  timeoutMs: number,
  session: Session,
): Promise<KubeObject> {
  const metadata = { annotations: askingRefresh(before, depth) }
  const asked = await session.client.patch(APPLICATIONS, before.metadata, { metadata })
  const progress = progressOf(asked, () => true)
  const began = Date.now()
  const { verdict, app } = await followApp(asked, timeoutMs, session, (current) => {
    if (!current || !depthOf(current)) return true
    if (Date.now() - began > 2000) progress(current)
    return undefined
  })
  if (verdict && app) return app
  throw new Failure(`${asked.metadata.name} ${app ? 'was not refreshed in time' : 'was deleted meanwhile'}.`)
}
