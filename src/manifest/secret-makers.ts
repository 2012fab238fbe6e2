// Operators' resources that say which Secrets will be made for them.
import { dig, type Json, mapAt, mapsAt, textAt } from './json.ts'
import { groupKindOf, type KubeObject } from './object.ts'

export interface Made {
  name: string | undefined
  /** Undefined if they cannot be told from the manifest. */
  keys?: string[]
}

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

/** In its own namespace. */
export function secretsMadeBy(object: KubeObject): Made[] {
  return SECRETS_OF[groupKindOf(object)]?.(object.spec, object.metadata.name) ?? []
}
