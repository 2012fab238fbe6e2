import type { Inheritance, NamespaceMetadata } from '../../delivery/delivery.ts'
import { apiVersionOf } from '../../manifest/object.ts'
import { decode } from '../decode.ts'
import { type AppStatus, revisionsIn } from './app-status.ts'
import { toInput } from './requests.ts'
import { operationSchema, sourceSchema } from './schema.ts'

export function toInheritance({
  resources = [],
  operationState: last,
  history = [],
}: AppStatus): Inheritance {
  const objects = resources.flatMap(({ group = '', version, kind, namespace = '', name }) =>
    version && kind && name && !/^\.\.?$/.test(name)
      ? { apiVersion: apiVersionOf(group, version), kind, namespace, name }
      : [],
  )
  const { source, sources = source ? [source] : [], managedNamespaceMetadata } = last?.syncResult ?? {}
  const known = { objects, installed: history.length > 0 }
  const sync = last && decode(operationSchema, last.operation).value?.sync
  if ((last?.phase !== 'Succeeded' && last?.phase !== 'Failed') || sync?.dryRun) return known

  const inputs = sources
    .flatMap((written) => decode(sourceSchema, written).value ?? [])
    .map((decoded) => toInput(decoded))
  // Only a sync that was really tried and failed stops the next, not one that made way for it.
  const failure = last.phase === 'Failed' ? (last.message ?? '') : undefined
  const lastSync = failure?.startsWith('stopped:')
    ? undefined
    : { inputs, revisions: revisionsIn(last.syncResult), failure }
  return { ...known, lastSync, namespaceMetadata: managedNamespaceMetadata as NamespaceMetadata | undefined }
}
