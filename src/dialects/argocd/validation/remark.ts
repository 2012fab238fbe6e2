import { type Remark, warning } from '../../validation/remark.ts'
import { describeGap, type Gap } from '../support.ts'

export function fromGap(gap: Gap): Remark {
  // Lading knows every sync option that Argo CD does.
  return gap.path.at(-2) === 'syncOptions' && gap.effect === 'ignored'
    ? warning(gap.path, `${gap.what} does not exist, and has no effect`)
    : { level: 'unsupported', path: gap.path, message: describeGap(gap) }
}
