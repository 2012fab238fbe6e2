import { createInterface } from 'node:readline/promises'
import { Failure } from '../../delivery/failure.ts'
import { statusOf } from '../../dialects/argocd/app-status.ts'
import { stageOf } from '../../dialects/argocd/deletion.ts'
import { APPLICATIONS, CASCADE_FINALIZER } from '../../dialects/argocd/kinds.ts'
import { hasStatus } from '../../kube/errors.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { print, say, table } from '../output.ts'
import { type AppFlags, chooseApps, getApp, type Session, withSession } from './session.ts'
import { awaitDeletion } from './wait.ts'

interface DeleteFlags extends AppFlags {
  cascade: boolean
  propagationPolicy: 'foreground' | 'background'
  yes?: boolean
  wait?: boolean
}

export function remove(names: string[], flags: DeleteFlags): Promise<void> {
  return withSession(flags, async (session) => {
    const apps = await chooseApps(names, flags.selector, session)
    const claims = apps
      .flatMap((app) => statusOf(app).resources ?? [])
      .filter(({ kind }) => flags.cascade && kind?.startsWith('PersistentVolume'))
    if (claims.length > 0)
      say(
        `Volumes among their objects: ${claims.map(({ namespace, name }) => [namespace, name].filter(Boolean).join('/')).join(', ')}`,
      )
    if (!flags.yes && process.stdin.isTTY && !(await confirm(apps, flags.cascade)))
      throw new Failure('Nothing was deleted.')
    await Promise.all(
      apps.map(async (app) => {
        await setFinalizer(app, flags, session)
        await session.client.delete(APPLICATIONS, app.metadata, { uid: app.metadata.uid })
        if (flags.wait) await awaitDeletion(app, flags.timeout, session)
        else
          print(
            `application '${app.metadata.name}' ${flags.cascade ? 'is being deleted, with its objects' : 'deleted; its objects are left running'}`,
          )
      }),
    )
  })
}

async function confirm(apps: KubeObject[], cascade: boolean): Promise<boolean> {
  const objects = cascade ? apps.flatMap((app) => statusOf(app).resources ?? []) : []
  if (objects.length > 0)
    say(
      table([
        ['KIND', 'NAMESPACE', 'NAME'],
        ...objects.map(({ kind, namespace, name }) => [kind, namespace, name]),
      ]),
    )
  const prompt = createInterface({ input: process.stdin, output: process.stderr })
  const names = apps.map(({ metadata }) => metadata.name).join(', ')
  const answer = await prompt
    .question(`Delete ${names}${objects.length > 0 ? ` and these ${objects.length} objects` : ''}? [y/N] `)
    .catch(() => '')
  prompt.close()
  return /^y(?:es)?$/i.test(answer.trim())
}

async function setFinalizer(
  seen: KubeObject,
  { cascade, propagationPolicy }: DeleteFlags,
  session: Session,
): Promise<void> {
  for (let app = seen; ; app = await getApp(`${seen.metadata.namespace}/${seen.metadata.name}`, session)) {
    const { finalizers: before = [], resourceVersion, deletionTimestamp } = app.metadata
    // No finalizer can be added once deletion has begun.
    if (cascade && deletionTimestamp) return
    // Delete hooks run even with no cascade. Asking again, when one is stuck, skips them.
    const own = propagationPolicy === 'background' ? `${CASCADE_FINALIZER}/background` : CASCADE_FINALIZER
    const finalizers = [
      ...before.filter((finalizer) =>
        deletionTimestamp ? !stageOf(finalizer) : stageOf(finalizer) !== 'objects',
      ),
      ...(cascade ? [own] : []),
    ]
    try {
      await session.client.patch(APPLICATIONS, app.metadata, { metadata: { resourceVersion, finalizers } })
      return
    } catch (error) {
      if (!hasStatus(error, 409)) throw error
    }
  }
}
