// From one element to its Application.
import { z } from 'zod'
import { clipped } from '../../../delivery/words.ts'
import { dig, isMap, type Json, type JsonMap } from '../../../manifest/json.ts'
import type { KubeObject } from '../../../manifest/object.ts'
import { decode, type FieldPath, showProblems } from '../../decode.ts'
import { NAME } from '../../validation/shape.ts'
import { APPLICATIONS, CASCADE_FINALIZER } from '../kinds.ts'
import { specSchema } from '../schema.ts'
import { SetFault } from './fault.ts'
import type { Run } from './generators/run.ts'
import { PATCH, patched } from './patch.ts'
import { templateSchema } from './schema.ts'
import type { Fill } from './templates.ts'

const TEMPLATE = ['spec', 'template']

const applicationSchema = z.object({ metadata: templateSchema.shape.metadata, spec: specSchema })

/** `own` is the template of the generator at `generator`, if it has one. */
export function compileApplication(run: Run, generator: FieldPath, own: JsonMap = {}): Fill<KubeObject> {
  const { set, spec, templates } = run
  const template = withDefaults(own, spec.template as JsonMap) as JsonMap
  const placeOf = (path: FieldPath): FieldPath => [
    ...(isBlank(dig(own, ...path)) ? TEMPLATE : [...generator, 'template']),
    ...path,
  ]
  const fill = templates.value(template, placeOf)
  const patch = spec.templatePatch === undefined ? undefined : templates.text(spec.templatePatch, PATCH)
  const finalizers = spec.syncPolicy?.preserveResourcesOnDeletion ? undefined : [CASCADE_FINALIZER]

  return (scope) => {
    // With no parameters at all, Argo CD takes the template as it stands, and adds no finalizer.
    let draft = template
    if (Object.keys(scope.parameters).length > 0) {
      draft = fill(scope) as JsonMap
      if (finalizers && isBlank(dig(draft, 'metadata', 'finalizers')))
        draft = { ...draft, metadata: { ...(draft.metadata as JsonMap), finalizers } }
    }
    const { value, errors } = decode(
      applicationSchema,
      patch ? patched(draft, patch(scope), scope.budget) : draft,
    )
    if (!value) {
      const place = patch ? PATCH : placeOf(errors[0]?.path ?? [])
      throw new SetFault('invalid', place, `the Application is not valid: ${showProblems(errors)}`)
    }
    const { name = '' } = value.metadata
    if (!NAME.test(name)) throw new SetFault('invalid', placeOf(['metadata', 'name']), nameFault(name, run))
    // Whatever the template says, so that a set reaches no other namespace.
    const { namespace: _, ...metadata } = value.metadata
    const { namespace } = set.metadata
    return {
      apiVersion: APPLICATIONS.apiVersion,
      kind: APPLICATIONS.kind,
      metadata: { name, ...(namespace && { namespace }), ...metadata },
      spec: value.spec,
    }
  }
}

/** What a generator's template leaves blank comes from the set's. Lists and Helm values are taken whole. */
function withDefaults(own: Json | undefined, defaults: Json | undefined, key?: string): Json | undefined {
  if (!isMap(own) || !isMap(defaults) || key === 'valuesObject') return isBlank(own) ? (defaults ?? own) : own
  return Object.fromEntries(
    Object.keys({ ...defaults, ...own }).map((name) => [
      name,
      withDefaults(dig(own, name), dig(defaults, name), name),
    ]),
  )
}

function isBlank(value: Json | undefined): boolean {
  return Array.isArray(value) ? value.length === 0 : !value
}

function nameFault(name: string, { templates }: Run): string {
  if (!name) return 'the Application has no name'
  const advice = name.includes('<no value>')
    ? 'A parameter is missing'
    : name.includes('{{') && !templates.isGo
      ? 'No parameter has that name. For Go templates, set goTemplate: true'
      : 'It may hold up to 253 lower-case letters, digits, "-" and "."'
  return `${JSON.stringify(clipped(name, 100))} is not a valid name. ${advice}`
}
