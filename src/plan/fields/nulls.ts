import { dig, isMap, type Json } from '../../manifest/json.ts'
import { groupOf, type KindRef, type KubeObject, type Metadata } from '../../manifest/object.ts'

const BUILT_IN_GROUP = new RegExp(
  '^(?:[^.]*|(?:admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|' +
    'flowcontrol\\.apiserver|networking|node|rbac\\.authorization|resource|scheduling|storage)\\.k8s\\.io)$',
)

export function isCustom(kind: KindRef): boolean {
  return !BUILT_IN_GROUP.test(groupOf(kind))
}

/**
 * Templates leave nulls where they have nothing to say. Applied, they would wipe what the cluster chose, such as a
 * claim's class. Only a custom resource can store one, and there it may mean something, as in Helm values.
 */
export function withoutIdleNulls(source: KubeObject): KubeObject {
  return isCustom(source)
    ? { ...source, metadata: withoutNulls(source.metadata) as Metadata }
    : (withoutNulls(source) as KubeObject)
}

/** Server-side apply stores a null in a custom resource for a map or a list that it has just emptied. */
export function hasStrayNull(stored: Json | undefined, source: Json | undefined): boolean {
  if (typeof source !== 'object' || source === null) return false
  return (
    stored === null || Object.entries(source).some(([key, child]) => hasStrayNull(dig(stored, key), child))
  )
}

function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls)
  if (!isMap(value)) return value
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child]) => (child == null ? [] : [[key, withoutNulls(child)]])),
  )
}
