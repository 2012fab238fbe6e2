// Secrets and ConfigMaps that are in no manifest, because something else in the sync will make them.
import { type Json, mapAt, mapsAt, textAt } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'
import { type ConfigKind, configNeedsOf, containersOf, podSpecOf } from '../manifest/pods.ts'
import { secretsMadeBy } from '../manifest/secret-makers.ts'
import { includes } from './fields.ts'
import { namespaceOf, type Outlook } from './outlook.ts'
import type { Planned } from './planned.ts'
import { accountOf } from './pod.ts'

export interface Maker {
  planned: Planned
  /** Undefined if they cannot be told from the manifest. */
  keys?: string[]
}

const RBAC = 'rbac.authorization.k8s.io/v1'
const TARGET_FIELDS = ['destination', 'target', 'writeConnectionSecretToRef']

export function makerOf(
  kind: ConfigKind,
  namespace: string,
  name: string,
  outlook: Outlook,
): Maker | undefined {
  if (kind !== 'Secret') return undefined
  for (const planned of outlook.planned) {
    const { object } = planned
    const made = namespaceOf(object) === namespace ? secretsMadeBy(object) : []
    const secret = made?.find((each) => each.name === name)
    if (secret) return { planned, keys: secret.keys }
  }
  return undefined
}

/** A workload that makes certificates or the like, or a custom resource that says where to write. */
export function possibleMakerOf(
  kind: ConfigKind,
  namespace: string,
  name: string,
  outlook: Outlook,
): KubeObject | undefined {
  return outlook.planned
    .map(({ object }) => object)
    .find((object) => {
      if (namespaceOf(object) && namespaceOf(object) !== namespace) return false
      const spec = podSpecOf(object)
      if (!spec) return TARGET_FIELDS.some((field) => textAt(object, 'spec', field, 'name') === name)
      if (configNeedsOf(spec).some((need) => need.name === name)) return false
      const [told, able] = [isTold(spec, name, outlook), mayCreate(accountOf(spec), kind, outlook)]
      // Most operators may write Secrets, so for what keeps running that alone says nothing.
      return object.kind === 'Job' ? told || able : told && able
    })
}

function isTold(spec: Json, name: string, outlook: Outlook): boolean {
  const needs = configNeedsOf(spec).filter(({ kind }) => kind === 'ConfigMap')
  const configured = outlook
    .plannedOf({ apiVersion: 'v1', kind: 'ConfigMap' })
    .filter(({ object }) => needs.some((need) => need.name === object.metadata.name))
    .map(({ object }) => Object.values(mapAt(object, 'data')))
  const told = containersOf(spec).flatMap(({ container: { command, args, env } }) => [
    command,
    args,
    mapsAt(env).map(({ value }) => value),
  ])
  return [...told, ...configured]
    .flat()
    .some((text) => typeof text === 'string' && text.split(/[^\w.-]+/).includes(name))
}

/** By the roles that the sync itself brings. */
function mayCreate(account: string, kind: ConfigKind, outlook: Outlook): boolean {
  const roles = ['RoleBinding', 'ClusterRoleBinding']
    .flatMap((binding) => outlook.plannedOf({ apiVersion: RBAC, kind: binding }))
    .filter(({ object }) => mapsAt(object, 'subjects').some(({ name }) => name === account))
    .flatMap(({ object: { roleRef } }) =>
      outlook
        .plannedOf({ apiVersion: RBAC, kind: textAt(roleRef, 'kind') ?? '' })
        .filter(({ object }) => object.metadata.name === textAt(roleRef, 'name')),
    )
  return roles
    .flatMap(({ object }) => mapsAt(object, 'rules'))
    .some(
      ({ resources, verbs }) =>
        includes(resources, '*', `${kind.toLowerCase()}s`) && includes(verbs, '*', 'create'),
    )
}
