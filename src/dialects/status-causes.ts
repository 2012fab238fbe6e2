// Causes that are read from what a controller wrote in a status.
import type { Cause, CauseCode } from '../delivery/cause.ts'
import type { ObjectId } from '../manifest/object.ts'
import { redact } from '../manifest/redact.ts'

export function statusCause(code: CauseCode, object: ObjectId, message: string, fix = '', seen = ''): Cause {
  return {
    code,
    object,
    // Other controllers pass on whatever a tool or the API server said.
    message: redact(message),
    fix,
    // A host comes back, and so does a webhook.
    terminal:
      !/timeout|timed out|cannot reach|connection (?:refused|reset)|failed calling webhook|did not answer/i.test(
        message,
      ),
    evidence: [seen],
    effects: [],
  }
}
