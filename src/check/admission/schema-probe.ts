// Has the API server judge an instance of a kind that it does not serve yet. A CRD is refused unless its
// defaults meet its schema, CEL rules included, so a dry run of the CRD with the instance as its default tells.
import { dig, isMap, type Json, type JsonMap, mapAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Arriving } from '../kinds.ts'
import type { Planned } from '../planned.ts'

const DEFAULT_FIELD = /spec\.(?:validation|versions\[0\]\.schema)\.openAPIV3Schema\.default\.?/g

export function schemaProbe({ object, validate }: Planned, { crd, version }: Arriving): KubeObject {
  const schema = mapAt(version, 'schema', 'openAPIV3Schema')
  const { name, generateName = '' } = object.metadata
  const instance = asStored({ ...object, metadata: undefined }, schema, !validate)
  const { apiVersion, kind } = object
  const openAPIV3Schema = {
    ...schema,
    default: { ...mapAt(instance), apiVersion, kind, metadata: { name: name || `${generateName}x` } },
  }
  return {
    ...crd.object,
    spec: {
      ...mapAt(crd.object, 'spec'),
      conversion: undefined,
      versions: [{ name: version.name, served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  }
}

/** What the API server said of the instance, in the instance's terms. Undefined if it was about the CRD. */
export function aboutInstance(
  said: string,
  { subject, body }: { subject: KubeObject; body: KubeObject },
): string | undefined {
  if (said.search(DEFAULT_FIELD) < 0) return undefined
  if (said.includes('must not have unknown fields')) {
    const { apiVersion: _version, kind: _kind, metadata: _metadata, ...content } = subject
    const unknown = unknownIn(content, mapAt(body, 'spec', 'versions', '0', 'schema', 'openAPIV3Schema'), '')
    return `its CRD has no field ${unknown.join(', ') || 'of one of these names'}`
  }
  return `it does not meet the schema of its CRD: ${said
    .replace(/^.*? is invalid: /, '')
    .replaceAll(DEFAULT_FIELD, '')
    .replaceAll(' in body', '')
    .replace(/^: /, '')}`
}

/** The server fills in defaults and drops nulls before it validates an object, but not before it validates a default. */
function asStored(value: Json, schema: JsonMap, prune: boolean): Json {
  if (Array.isArray(value)) return value.map((item) => asStored(item, mapAt(schema, 'items'), prune))
  if (!isMap(value)) return value
  const names = new Set([...Object.keys(value), ...Object.keys(mapAt(schema, 'properties'))])
  const fields = [...names].flatMap((name): [string, Json][] => {
    const own = schemaOf(name, schema)
    const given = dig(value, name)
    if (!own) return given === undefined || (prune && !isOpen(schema)) ? [] : [[name, given]]
    const field = given === null && own.nullable ? null : (given ?? own.default)
    return field === undefined ? [] : [[name, asStored(field, own, prune)]]
  })
  return Object.fromEntries(fields)
}

function unknownIn(value: Json | undefined, schema: JsonMap, path: string): string[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) => unknownIn(item, mapAt(schema, 'items'), `${path}[${index}]`))
  return Object.entries(isMap(value) ? value : {}).flatMap(([name, field]) => {
    const own = schemaOf(name, schema)
    const at = path ? `${path}.${name}` : name
    return own ? unknownIn(field, own, at) : isOpen(schema) ? [] : at
  })
}

function schemaOf(name: string, schema: JsonMap): JsonMap | undefined {
  const own = dig(schema, 'properties', name) ?? schema.additionalProperties
  return isMap(own) ? own : undefined
}

function isOpen(schema: JsonMap): boolean {
  return (
    !schema.type ||
    ['x-kubernetes-preserve-unknown-fields', 'x-kubernetes-embedded-resource', 'additionalProperties'].some(
      (field) => schema[field] === true,
    )
  )
}
