import { GIT_REPOSITORIES, REQUESTED_AT } from '../../src/dialects/flux/kinds.ts'
import { requireTools } from '../../src/system/tools.ts'
import type { Files } from '../../test/support/git.ts'
import type { Case, Figure } from '../case.ts'
import { filesOf, namesOf } from '../fleet/contents.ts'
import { kustomizationOf, repositoryOf, SOURCE, watchKustomizations } from '../fleet/kustomizations.ts'
import { HOME } from '../rig/controller.ts'
import type { Rig } from '../rig/rig.ts'
import { timed } from '../rig/timing.ts'

const LINKS = 10

export const chain: Case = {
  name: 'chain',
  summary: 'Ten Kustomizations, each of which depends on the one before',
  long: true,
  run: measure,
}

async function measure(rig: Rig): Promise<Figure[]> {
  await requireTools(['kustomize'])
  const names = namesOf(LINKS)
  const files = (greeting: string): Files =>
    Object.fromEntries(names.flatMap((name) => Object.entries(filesOf(name, greeting))))
  const cluster = await rig.cluster()
  const repo = await rig.repo(files('hello'))
  await rig.serve(cluster)
  const namespace = await cluster.createNamespace('chain')
  const untilReady = await watchKustomizations(rig, cluster)
  const links = names.map((name, index) =>
    kustomizationOf(name, namespace, { dependsOn: index > 0 ? [{ name: names[index - 1] }] : [] }),
  )

  const first = await repo.head()
  await cluster.settle()
  const createdMs = await timed(async () => {
    await cluster.apply(HOME, [repositoryOf(repo.url), ...links])
    await untilReady(names, first)
  })
  const second = await repo.commit(files('goodbye'))
  await cluster.settle()
  const changedMs = await timed(async () => {
    const request = { metadata: { annotations: { [REQUESTED_AT]: second } } }
    await cluster.client.patch(GIT_REPOSITORIES, { namespace: HOME, name: SOURCE }, request, {
      fieldManager: 'bench',
    })
    await untilReady(names, second)
  })
  // Even one of Flux's waits between links is 30 s.
  const bound = { atMost: 10 }
  return [
    { what: 'From creating them until the last is Ready', value: createdMs / 1000, unit: 's', bound },
    { what: 'From a commit to all until the last is Ready', value: changedMs / 1000, unit: 's', bound },
  ]
}
