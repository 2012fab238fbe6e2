import type { FieldPath, FieldProblem } from '../decode.ts'

export interface Remark extends FieldProblem {
  level: 'errors' | 'unsupported' | 'warnings'
}

export function error(path: FieldPath, message: string): Remark {
  return { level: 'errors', path, message }
}

export function warning(path: FieldPath, message: string): Remark {
  return { level: 'warnings', path, message }
}
