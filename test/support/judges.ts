// Programs that Lading never runs itself, and which therefore judge its work independently.
import { findTool } from '../../src/system/tools.ts'

export async function kubectlPath() {
  const { path } = await findTool('kubectl', {
    package: 'kubernetes-client',
    pinned: '1.34.3',
    versionArgs: ['version', '--client'],
    suitable: ['1.33', '1.36'],
  })
  return path
}
