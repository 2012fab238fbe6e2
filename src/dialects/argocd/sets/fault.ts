import { messageOf } from '../../../delivery/failure.ts'
import { clipped } from '../../../delivery/words.ts'
import { TemplateError } from '../../../script/template/errors.ts'
import { type FieldPath, showPath } from '../../decode.ts'
import type { Problem } from './expansion.ts'
import { Unsupported } from './generators/generator.ts'

const LONGEST_LABEL = 200
const LONGEST_REASON = 1000

/** A problem on its way up, from where its place is known to where its element is. */
export class SetFault extends Error {
  readonly type: Problem['type']
  readonly path: FieldPath
  /** Within the string at the path, as `:line:column`. */
  position = ''
  element: string | undefined
  /** The whole expansion ends here. */
  isFatal = false

  constructor(type: Problem['type'], path: FieldPath, reason: string) {
    super(reason)
    this.type = type
    this.path = path
  }

  /** Gives a place to an error that has none. */
  static of(error: unknown, type: Problem['type'], path: FieldPath): SetFault {
    if (error instanceof SetFault) return error
    if (!(error instanceof TemplateError))
      return new SetFault(error instanceof Unsupported ? 'unsupported' : type, path, messageOf(error))
    const fault = new SetFault('template', path, error.reason)
    fault.position = `:${error.line}:${error.column}`
    return fault
  }

  /** Each matrix on the way adds the element that it was working on. */
  for(label: string): this {
    this.element = this.element === undefined ? label : `${label} × ${this.element}`
    return this
  }

  toProblem(): Problem {
    const { type, path } = this
    const element = this.element && clipped(this.element, LONGEST_LABEL)
    const place = clipped(showPath(path), LONGEST_LABEL) + this.position + (element ? `, for ${element}` : '')
    return { type, path, element, message: `${place}: ${clipped(this.message, LONGEST_REASON)}` }
  }
}
