import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { withCheckout } from '../support/checkout.ts'

const SCRIPT = fileURLToPath(new URL('../../scripts/check-layers.mjs', import.meta.url))
const check = (files) =>
  withCheckout(files, (root) => spawnSync(process.execPath, [SCRIPT, root], { encoding: 'utf8' }))

test('imports of earlier folders pass, and tests may import anything', async () => {
  const files = {
    'kube/a.ts': "import '../manifest/a.ts'\nimport 'node:fs'",
    'manifest/a.test.ts': "import '../cli/a.ts'",
  }
  expect(await check(files)).toMatchObject({ status: 0, stderr: '' })
})

test.each([
  [{ 'kube/a.ts': "import {\n  a,\n} from '../cli/a.ts'" }, 'kube/ comes before cli/'],
  [{ 'kube/deep/a.ts': "export type { A } from '../../sync/a.ts'" }, 'kube/ comes before sync/'],
  [{ 'kube/a.ts': "await import('../cli/a.ts')" }, 'kube/ comes before cli/'],
  [{ 'kube/a.ts': "import '../../test/a.ts'" }, 'is outside src/'],
  [{ 'plan/a.ts': "import 'node:fs'" }, 'plan/ is pure'],
  [{ 'plan/a.ts': "import 'fs/promises'" }, 'plan/ is pure'],
  [{ 'other/a.ts': '' }, 'add "other" to ORDER'],
  [{}, 'holds no source files'],
])('%j fails', async (files, problem) => {
  expect(await check(files)).toMatchObject({ status: 1, stderr: expect.stringContaining(problem) })
})
