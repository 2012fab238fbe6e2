import { toYaml } from '../../src/manifest/yaml.ts'
import { requireTools } from '../../src/system/tools.ts'
import { lading } from '../../test/support/command.ts'
import { createRepo } from '../../test/support/git.ts'
import type { Case, Figure } from '../case.ts'
import { applicationOf, filesOf, namesOf } from '../fleet/contents.ts'

const URL = 'https://git.example.com/fleet.git'

export const diff: Case = {
  name: 'diff',
  summary: '`lading diff` with 1 of 100 applications changed',
  run: measure,
}

async function measure(): Promise<Figure[]> {
  await requireTools(['kustomize'])
  const names = namesOf(100)
  const repo = await createRepo(
    Object.fromEntries(
      names.flatMap((name) => [
        ...Object.entries(filesOf(name)),
        [`fleet/${name}.yaml`, toYaml(applicationOf(name, URL, 'fleet')[1])],
      ]),
    ),
  )
  const base = await repo.head()
  await repo.commit(filesOf(names.at(-1) ?? '', 'changed'))

  const began = performance.now()
  const { exitCode, stderr } = await lading(['diff', 'fleet', '--base', base, '--repo', `${URL}=.`], {
    cwd: repo.dir,
    env: { LADING_LOG: 'info' },
  })
  const ms = performance.now() - began
  if (exitCode !== 1)
    throw new Error(`lading diff ended with ${exitCode}, and not with a difference: ${stderr}`)

  const renders = stderr.split('\n').filter((line) => line.includes('"msg":"rendered"'))
  return [
    { what: 'Time', value: ms, unit: 'ms' },
    { what: 'Renders, on both sides together', value: renders.length, bound: { exactly: 2 } },
  ]
}
