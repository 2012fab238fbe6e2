// Helm fetches whatever a values schema refers to, from the network or from the root of its own disk:
// even a relative reference is not resolved against the chart. So a schema must stand alone.
import { renderError } from '../../delivery/failure.ts'

const REFERRING_KEYS = new Set(['$ref', '$dynamicRef', '$recursiveRef', '$schema'])
/** The drafts of JSON Schema are built into Helm, and it never looks up a URN. */
const NEEDS_NO_FETCH =
  /^(?:#|$|urn:|https?:\/\/json-schema\.org\/(?:draft-0[467]\/|draft\/(?:2019-09|2020-12)\/)?schema(?:#|$))/

export function checkSchema(text: string, file: string): void {
  const pending = [parseJson(text, file)]
  while (pending.length > 0) {
    const value = pending.pop()
    if (typeof value !== 'object' || value === null) continue
    for (const [key, child] of Object.entries(value)) {
      if (typeof child === 'string' && REFERRING_KEYS.has(key) && !NEEDS_NO_FETCH.test(child)) {
        throw renderError(
          `${file}: ${key} "${child}" is outside the schema, and Helm may not fetch it. ` +
            'Copy what it names into the schema, or skip schema validation',
        )
      }
      pending.push(child)
    }
  }
}

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    throw renderError(`${file} is not valid JSON`, error)
  }
}
