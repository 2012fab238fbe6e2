import { join } from 'node:path'
import { APPLICATIONS, REFRESH } from '../../src/dialects/argocd/kinds.ts'
import { textAt } from '../../src/manifest/json.ts'
import { toYaml } from '../../src/manifest/yaml.ts'
import { run } from '../../src/system/process.ts'
import { tool } from '../../src/system/tools.ts'
import { within } from '../../test/support/objects.ts'
import type { Case, Figure } from '../case.ts'
import { applicationOf, namesOf, objectsOf } from '../fleet/contents.ts'
import { HOME } from '../rig/controller.ts'
import type { Rig } from '../rig/rig.ts'
import { median, timed } from '../rig/timing.ts'

const RUNS = 7

const SECRET = `
{{- $old := (lookup "v1" "Secret" .Release.Namespace "login").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: login, annotations: {made: {{ now | unixEpoch | quote }}}}
data: {password: {{ $old.password | default (randAlphaNum 16 | b64enc) }}}
`

const FILES = {
  'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'values.yaml': 'greeting: hello\n',
  'templates/login.yaml': SECRET,
  ...Object.fromEntries(
    namesOf(10).flatMap((name) =>
      objectsOf(name, '{{ .Values.greeting }}').map(([{ kind }, object]) => [
        `templates/${name}-${kind}.yaml`,
        toYaml(object),
      ]),
    ),
  ),
}

export const chart: Case = {
  name: 'chart',
  summary: 'the first render of a chart that generates values and uses lookup',
  run: measure,
}

async function measure(rig: Rig): Promise<Figure[]> {
  const [{ path: helm }, cluster, repo] = await Promise.all([
    tool('helm'),
    rig.cluster(),
    rig.repo(within('shop', FILES)),
  ])
  const controller = await rig.serve(cluster)
  const revisions = await rig.watch(cluster, APPLICATIONS, HOME, ({ status }) =>
    textAt(status, 'sync', 'status') === 'OutOfSync' ? textAt(status, 'sync', 'revision') : '',
  )
  const names = namesOf(RUNS)
  const first = await repo.head()

  const alone: number[] = []
  for (const name of names) {
    const namespace = await cluster.createNamespace('chart')
    await cluster.settle(100)
    const args = ['template', name, join(repo.dir, 'shop'), '--dry-run=server', '--namespace', namespace]
    const options = {
      env: { KUBECONFIG: cluster.kubeconfigPath, HOME: repo.dir },
      timeoutMs: 60_000,
      maxOutputBytes: 2 ** 24,
    }
    alone.push(
      await timed(async () => {
        const { exitCode, stderr } = await run(helm, args, options)
        if (exitCode !== 0) throw new Error(`helm failed: ${stderr}`)
      }),
    )
    await cluster.apply(HOME, [applicationOf(name, repo.url, namespace, { path: 'shop', automated: false })])
    await revisions.until('compared', [name], (revision) => revision === first)
  }
  const ours = median(controller.logged('rendered').map(({ ms }) => Number(ms)))

  const before = controller.logged('rendered').length
  const second = await repo.commit({ 'elsewhere/README': 'unrelated' })
  const patch = { metadata: { annotations: { [REFRESH]: 'normal' } } }
  for (const name of names)
    await cluster.client.patch(APPLICATIONS, { namespace: HOME, name }, patch, { fieldManager: 'bench' })
  await revisions.until('compared again', names, (revision) => revision === second)

  return [
    { what: 'One helm template --dry-run=server', value: median(alone), unit: 'ms' },
    { what: 'First render', value: ours, unit: 'ms' },
    {
      what: 'First render, against Helm',
      value: ours / median(alone),
      unit: 'times',
      bound: { atMost: 2.5 },
    },
    {
      what: 'Unrelated commit, renders',
      value: controller.logged('rendered').length - before,
      bound: { exactly: 0 },
    },
  ]
}
