import type { FieldPath, FieldProblem } from '../../decode.ts'
import { describeGap, type Gap } from '../support.ts'

export interface Remark extends FieldProblem {
  level: 'errors' | 'unsupported' | 'warnings'
}

export function error(path: FieldPath, message: string): Remark {
  return { level: 'errors', path, message }
}

export function warning(path: FieldPath, message: string): Remark {
  return { level: 'warnings', path, message }
}

export function fromGap(gap: Gap): Remark {
  // Lading knows every sync option that Argo CD does.
  return gap.path.at(-2) === 'syncOptions' && gap.effect === 'ignored'
    ? warning(gap.path, `${gap.what} does not exist, and has no effect`)
    : { level: 'unsupported', path: gap.path, message: describeGap(gap) }
}
