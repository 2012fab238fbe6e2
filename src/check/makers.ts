// Secrets and ConfigMaps that are in no manifest, because something else in the sync will make them.
import { dig, type Json, mapsAt, textAt } from '../manifest/json.ts'
import { groupKindOf, type KubeObject } from '../manifest/object.ts'
import { type ConfigKind, configNeedsOf, containersOf, podSpecOf } from '../manifest/pods.ts'
import { includes, mapAt } from './fields.ts'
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

type Made = { name: string | undefined; keys?: string[] }

const SECRETS_OF: Record<string, (spec: Json | undefined, name: string) => Made[]> = {
  'cert-manager.io/Certificate': (spec) => [
    {
      name: textAt(spec, 'secretName'),
      keys:
        (dig(spec, 'keystores') ?? dig(spec, 'additionalOutputFormats'))
          ? undefined
          : ['ca.crt', 'tls.crt', 'tls.key'],
    },
  ],
  'external-secrets.io/ExternalSecret': (spec, name) => [
    {
      name: textAt(spec, 'target', 'name') || name,
      keys:
        (dig(spec, 'dataFrom') ??
        dig(spec, 'target', 'template') ??
        dig(spec, 'target', 'creationPolicy') === 'Merge')
          ? undefined
          : mapsAt(spec, 'data').flatMap((entry) => textAt(entry, 'secretKey') ?? []),
    },
  ],
  'bitnami.com/SealedSecret': (spec, name) => [
    { name, keys: Object.keys({ ...mapAt(spec, 'encryptedData'), ...mapAt(spec, 'template', 'data') }) },
  ],
  'postgresql.cnpg.io/Cluster': (_, name) =>
    ['app', 'ca', 'replication', 'server', 'superuser'].map((role) => ({ name: `${name}-${role}` })),
  'kafka.strimzi.io/KafkaUser': (_, name) => [{ name }],
}

export function makerOf(
  kind: ConfigKind,
  namespace: string,
  name: string,
  outlook: Outlook,
): Maker | undefined {
  if (kind !== 'Secret') return undefined
  for (const planned of outlook.planned) {
    const { object } = planned
    const made =
      namespaceOf(object) === namespace
        ? SECRETS_OF[groupKindOf(object)]?.(object.spec, object.metadata.name)
        : []
    const secret = made?.find((each) => each.name === name)
    if (secret) return { planned, keys: secret.keys }
  }
  return undefined
}

/** A Job that is told the name or may write such objects, as one that makes certificates is, or a custom resource that says where to write. */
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
      if (object.kind !== 'Job' || configNeedsOf(spec).some((need) => need.name === name)) return false
      return isTold(spec, name) || mayCreate(accountOf(spec), kind, outlook)
    })
}

function isTold(spec: Json, name: string): boolean {
  const told = containersOf(spec).flatMap(({ container: { command, args, env } }) => [
    command,
    args,
    mapsAt(env).map(({ value }) => value),
  ])
  return told.flat().some((text) => typeof text === 'string' && text.split(/[^\w.-]+/).includes(name))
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
