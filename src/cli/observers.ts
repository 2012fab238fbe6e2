// The dialects that `status` and `trace` read.
import type { Diagnosis } from '../delivery/cause.ts'
import { observeArgoCd } from '../dialects/argocd/observer/observer.ts'
import type { Observe, Observer } from '../dialects/observer.ts'
import type { KubeObject } from '../manifest/object.ts'
import type { Session } from './app/session.ts'
import { DEFAULT_NAMESPACE } from './flags.ts'
import { diagnoseApplication } from './why/application.ts'

type Diagnose = (session: Session, resource: KubeObject) => Promise<Diagnosis>

export type Observed = Observer & { diagnose: Diagnose }

const DIALECTS: { observe: Observe; diagnose: Diagnose }[] = [
  { observe: observeArgoCd, diagnose: diagnoseApplication },
]

export function observeAll({ client, namespace }: Session): Promise<Observed[]> {
  const vantage = { client, namespaces: [namespace, DEFAULT_NAMESPACE] }
  return Promise.all(
    DIALECTS.map(async ({ observe, diagnose }) => ({ ...(await observe(vantage)), diagnose })),
  )
}
