// `ignoreDifferences`, from the Application and from argocd-cm.
import type { IgnoredFields } from '../../delivery/rules.ts'
import { matchesGlob } from '../../manifest/glob.ts'
import { groupKindOf, groupOf, type KubeObject } from '../../manifest/object.ts'
import type { AppSpec } from './schema.ts'

export type IgnoreRule = NonNullable<AppSpec['ignoreDifferences']>[number]

export function ignoredFields(object: KubeObject, rules: IgnoreRule[]): IgnoredFields | undefined {
  const { name, namespace } = object.metadata
  const fitting = rules.filter(
    (rule) =>
      matchesGlob(rule.group ?? '', groupOf(object)) &&
      matchesGlob(rule.kind, object.kind) &&
      (!rule.name || rule.name === name) &&
      (!rule.namespace || rule.namespace === namespace),
  )
  // The control plane fills these in, and writing them back would empty the role for a moment.
  if (object.aggregationRule && groupKindOf(object) === 'rbac.authorization.k8s.io/ClusterRole') {
    return { ...merged([...fitting, { kind: '', jsonPointers: ['/rules'] }]), alwaysRespected: true }
  }
  return fitting.length > 0 ? merged(fitting) : undefined
}

function merged(rules: IgnoreRule[]): IgnoredFields {
  return {
    pointers: rules.flatMap((rule) => rule.jsonPointers ?? []),
    expressions: rules.flatMap((rule) => rule.jqPathExpressions ?? []),
    managers: rules.flatMap((rule) => rule.managedFieldsManagers ?? []),
  }
}
