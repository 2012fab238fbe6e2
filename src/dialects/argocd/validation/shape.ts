import { z } from 'zod'
import { dig, type JsonMap } from '../../../manifest/json.ts'
import { decode } from '../../decode.ts'
import { envelope as common, isDirective } from '../../validation/shape.ts'
import { APPLICATIONS } from '../kinds.ts'
import { operationSchema, projectSchema, specSchema } from '../schema.ts'

const envelope = { apiVersion: z.literal(APPLICATIONS.apiVersion), ...common }
export const applicationSchema = z.object({
  ...envelope,
  spec: specSchema,
  operation: operationSchema.optional(),
})
export const wholeProjectSchema = z.object({ ...envelope, spec: projectSchema })

/** Every Application has a project, a destination and a repository. With none of them, and no typo, it is a patch. */
export function isBare(document: JsonMap): boolean {
  const essentials = [['project'], ['destination'], ['source', 'repoURL'], ['sources', 0, 'repoURL']]
  return (
    essentials.every((path) => dig(document, 'spec', ...path) === undefined) &&
    decode(applicationSchema, document).unknown.every(isDirective)
  )
}
