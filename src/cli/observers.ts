// The dialects that `status` and `trace` read.
import { observeArgoCd } from '../dialects/argocd/observer/observer.ts'
import { observeFlux } from '../dialects/flux/observer/observer.ts'
import type { Observe, Observer } from '../dialects/observer.ts'
import type { Session } from './app/session.ts'
import { DEFAULT_NAMESPACE } from './flags.ts'

const DIALECTS: Observe[] = [observeArgoCd, observeFlux]

export function observeAll({ client, namespace }: Session): Promise<Observer[]> {
  const vantage = { client, namespaces: [namespace, DEFAULT_NAMESPACE] }
  return Promise.all(DIALECTS.map((observe) => observe(vantage)))
}
