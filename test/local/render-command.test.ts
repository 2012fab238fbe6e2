import { describe, expect, test } from 'vitest'
import { parseManifests } from '../../src/manifest/manifests.ts'
import { lading } from '../support/command.ts'
import { createRepo } from '../support/git.ts'
import { chart, configMap, secret, within, yaml } from '../support/objects.ts'
import { TestApp } from '../support/test-app.ts'

async function render(files, source, ...args) {
  const app = new TestApp({}, await createRepo(files))
  const input = yaml(
    app.manifest({
      metadata: { name: 'shop' },
      spec: { source, destination: { server: 'https://far.test', namespace: 'prod' } },
    }),
  )
  const result = await lading(['render', '-', ...(args.length > 0 ? args : ['--allow-local-repos'])], {
    input,
    cwd: app.repo.dir,
  })
  return {
    ...result,
    objects: () => parseManifests(result.stdout, 'output').map(({ object }) => object as any),
  }
}

describe.concurrent('lading render', () => {
  test('places and marks objects as the controller would, and masks Secrets', async () => {
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'a:b', namespace: 'stray' },
    }
    const files = {
      'a.yaml': yaml(
        configMap('a'),
        configMap('b', {}, { namespace: 'own' }),
        role,
        secret('s', { key: 'hunter22' }),
      ),
    }
    const { objects, stdout } = await render(files, {})
    expect(
      objects().map(({ metadata }) => [
        metadata.namespace,
        metadata.annotations['argocd.argoproj.io/tracking-id'],
      ]),
    ).toEqual([
      ['prod', 'shop:/ConfigMap:prod/a'],
      ['own', 'shop:/ConfigMap:own/b'],
      [undefined, 'shop:rbac.authorization.k8s.io/ClusterRole:prod/a:b'],
      ['prod', 'shop:/Secret:prod/s'],
    ])
    expect(stdout).not.toContain(btoa('hunter22'))
    expect((await render(files, {}, '--allow-local-repos', '--show-secrets')).stdout).toContain(
      btoa('hunter22'),
    )
  })

  test("follows Helm's precedence, from a folder, as a JSON List", async () => {
    const keys = ['chart', 'file', 'inline', 'parameter']
    const values = (from) => Object.fromEntries(keys.slice(keys.indexOf(from)).map((key) => [key, from]))
    const template = yaml(
      configMap(
        '{{ .Release.Name }}',
        Object.fromEntries([...keys, 'app'].map((key) => [key, `{{ .Values.${key} }}`])),
      ),
    )
    const files = within(
      'c',
      chart('c', {
        'values.yaml': yaml(values('chart')),
        'prod.yaml': yaml(values('file')),
        'templates/t.yaml': template,
      }),
    )
    const parameters = [
      { name: 'parameter', value: 'parameter' },
      { name: 'app', value: '$ARGOCD_APP_NAME-$$' },
    ]
    const helm = {
      releaseName: 'own',
      valueFiles: ['prod.yaml'],
      values: 'chart: hidden by valuesObject',
      valuesObject: values('inline'),
      parameters,
    }
    const { stdout } = await render(
      files,
      { repoURL: 'https://git.test/Shop.git', path: 'c', helm },
      '--repo',
      'https://git.test/shop=.',
      '-o',
      'json',
    )
    expect(JSON.parse(stdout)).toMatchObject({
      apiVersion: 'v1',
      kind: 'List',
      items: [
        {
          metadata: { name: 'own' },
          data: { chart: 'chart', file: 'file', inline: 'inline', parameter: 'parameter', app: 'shop-$' },
        },
      ],
    })
  })

  test('override files beat the Application, whatever the case of their fields', async () => {
    const files = chart('c', {
      'templates/t.yaml': yaml(configMap('c', { a: '{{ .Values.a }}', kind: '{{ kindOf .Values.b }}' })),
      '.argocd-source.yaml': 'helm: {parameters: [{name: a, value: general}]}\npath: elsewhere',
      '.argocd-source-shop.yaml':
        'helm: {parameters: [{name: a, value: own}, {name: b, value: "1", forcestring: true}]}',
    })
    const { objects } = await render(files, { helm: { parameters: [{ name: 'a', value: 'spec' }] } })
    expect(objects()[0].data).toEqual({ a: 'own', kind: 'string' })
  })

  test.each([
    [
      { 'a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [\n' },
      {},
      /Application shop \(standard input:2\): a\.yaml:\d/,
    ],
    [{ 'a.yaml': '' }, { helm: { releaseName: 'x' }, kustomize: { namePrefix: 'x' } }, /helm and kustomize/],
    [{ 'a.yaml': '' }, { repoURL: null }, /spec\.source\.repoURL is required/],
  ])('exits with 2 and names the cause: %#', async (files, source, message) => {
    expect(await render(files, source)).toMatchObject({
      exitCode: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    })
  })
})
