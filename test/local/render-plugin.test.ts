import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import { readConfigs } from '../../src/dialects/argocd/plugins/config.ts'
import { listen } from '../../src/dialects/argocd/plugins/grpc.ts'
import { loadPlugins } from '../../src/dialects/argocd/plugins/load.ts'
import { toPluginOptions } from '../../src/dialects/argocd/plugins/options.ts'
import { DESCRIBE, GENERATE, MATCH } from '../../src/dialects/argocd/plugins/protocol.ts'
import { servePlugin } from '../../src/dialects/argocd/plugins/server.ts'
import { encode } from '../../src/dialects/argocd/plugins/wire.ts'
import { prepareRender } from '../../src/render/render.ts'
import { folderSnapshot } from '../../src/source/folder.ts'
import { createLog } from '../../src/system/log.ts'
import { memoryTree } from '../support/memory-tree.ts'
import { folderOf, pluginFile, sh } from '../support/plugins.ts'
import { configMap } from '../support/rendering.ts'
import { eventually } from '../support/wait.ts'

const log = createLog('silent')
const CAPABILITIES = { kubeVersion: '1.34.3', apiVersions: ['apps/v1', 'v1'] }
const FILES = { 'app/a.txt': 'a' }

/** Prints a ConfigMap that holds what the script prints. */
const reporting = (script) =>
  sh(
    `printf '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"out"},"said":"%s"}' "$({ ${script}; } | base64 | tr -d '\\n')"`,
  )
const said = async (prepared, options = {}) =>
  Buffer.from((await (await prepared).run(options))[0].object.said, 'base64')
    .toString()
    .trim()

function prepare(
  plugins,
  {
    files = FILES,
    tree = memoryTree(files),
    plugin,
    revision = 'abc',
    capabilities = CAPABILITIES,
    tool,
  }: any = {},
) {
  const buildEnvironment = { ARGOCD_APP_NAME: 'shop', ARGOCD_APP_REVISION: revision }
  const recipe = {
    path: 'app',
    tool: plugin ? 'plugin' : tool,
    directory: {},
    kustomize: {},
    helm: { releaseName: 'shop', namespace: 'web' },
    plugin: toPluginOptions(plugin, buildEnvironment),
    buildEnvironment,
  }
  return prepareRender({ tree, recipe, capabilities, plugins })
}

async function failureOf(prepared) {
  const error = await prepared.then((render) => render.run()).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(Failure)
  expect(error.code).toBe('RenderError')
  return error.message
}

async function startSidecar(folder, name, spec) {
  const [config] = await readConfigs(
    join(await folderOf({ 'plugin.yaml': pluginFile(name, spec) }), 'plugin.yaml'),
  )
  return servePlugin(config, folder, log)
}

const ROUTES = {
  async child(specs) {
    const files = Object.entries(specs).map(([name, spec]) => [`${name}/plugin.yaml`, pluginFile(name, spec)])
    return loadPlugins(await folderOf(Object.fromEntries(files)), log)
  },
  async sidecar(specs) {
    const folder = await folderOf()
    for (const [name, spec] of Object.entries(specs)) onTestFinished(await startSidecar(folder, name, spec))
    return loadPlugins(folder, log)
  },
}

afterEach(() => void vi.unstubAllEnvs())

describe.each(Object.entries(ROUTES))('as a %s', (_, install) => {
  const named = async (spec, { plugin = {}, ...options }: any = {}) =>
    prepare(await install({ tool: spec }), { ...options, plugin: { name: 'tool', ...plugin } })

  test('runs init and then generate, in the folder, with the whole tree', async () => {
    const long = `shared/${'é'.repeat(70)}/${'n'.repeat(120)}`
    const files = {
      ...FILES,
      [long]: 'far ',
      'app/link': { link: `../${long}` },
      big: Buffer.alloc(3e6, 'x'),
    }
    const spec = {
      init: sh('echo ignored; echo made > made'),
      generate: reporting('cat link a.txt made; wc -c < ../big'),
    }
    expect(await said(named(spec, { files }))).toMatch(/^far amade\s+3000000$/)
  })

  test('S1: links that leave the tree, loop or lead nowhere are left out', async () => {
    const links = {
      up: '../..',
      absolute: '/',
      chained: 'up',
      loop: 'loop',
      later: 'new/../../..',
      kept: 'a.txt',
    }
    const files = {
      ...FILES,
      ...Object.fromEntries(Object.entries(links).map(([name, link]) => [`app/${name}`, { link }])),
    }
    expect(await said(named({ generate: reporting('ls') }, { files }))).toBe('a.txt\nkept')
  })

  test('is told of the build, the cluster, and what the Application wrote', async () => {
    vi.stubEnv('OWN', 'mine')
    const plugin = {
      env: [{ name: 'WHO', value: '$ARGOCD_APP_NAME on ${KUBE_VERSION} for $$KUBE_VERSION$OWN' }],
      parameters: [
        { name: 'image-tag', string: 'v1' },
        { name: 'files', array: ['a', 'b'] },
        { name: 'set', map: { 'x.y': '1' } },
      ],
    }
    const spec = { generate: reporting('env'), parameters: { static: [{ name: 'shown', string: 'only' }] } }
    const variables = (await said(named(spec, { plugin }))).split('\n')
    expect(variables.filter((line) => /^(ARGOCD_|PARAM_|KUBE_|OWN)/.test(line)).sort()).toEqual([
      'ARGOCD_APP_NAME=shop',
      'ARGOCD_APP_PARAMETERS=[{"name":"image-tag","string":"v1"},{"array":["a","b"],"name":"files"},{"map":{"x.y":"1"},"name":"set"}]',
      'ARGOCD_APP_REVISION=abc',
      'ARGOCD_ENV_WHO=shop on 1.34.3 for $KUBE_VERSION',
      'KUBE_API_VERSIONS=apps/v1,v1',
      'KUBE_VERSION=1.34.3',
      'OWN=mine',
      'PARAM_FILES_0=a',
      'PARAM_FILES_1=b',
      'PARAM_IMAGE_TAG=v1',
      'PARAM_SET_X_Y=1',
    ])
  })

  test('sees another time zone only when asked', async () => {
    vi.stubEnv('TZ', 'UTC')
    const prepared = named({ generate: reporting('echo $TZ') })
    expect([await said(prepared), await said(prepared, { skewClock: true })]).toEqual([
      'UTC',
      'Pacific/Chatham',
    ])
  })

  test('runs a file from the repository only with preserveFileMode', async () => {
    const { tree } = await folderSnapshot(
      await folderOf({ 'app/gen': `#!/bin/sh\necho '${configMap('a')}'` }),
    )
    const generate = { command: ['./gen'] }
    expect(await (await named({ generate, preserveFileMode: true }, { tree })).run()).toHaveLength(1)
    expect(await failureOf(named({ generate }, { tree }))).toContain('set preserveFileMode')
  })

  test.each([
    [{ fileName: './a.*' }, 'plugin'],
    [{ fileName: 'sub/*/b.cue' }, 'plugin'],
    [{ fileName: '../root.txt' }, 'plugin'],
    [{ fileName: '**/b.cue' }, 'directory'],
    [{ fileName: 'out/*' }, 'directory'],
    [{ fileName: 'none', find: { glob: '*' } }, 'directory'],
    [{ find: { glob: '**/b.cue' } }, 'plugin'],
    [{ find: { glob: '**/a.txt' } }, 'plugin'],
    [{ find: { glob: '**/root.txt' } }, 'directory'],
    [{ find: sh('find . -name b.cue') }, 'plugin'],
    [{ find: sh('echo') }, 'directory'],
    [{ find: sh('echo yes; exit 1') }, 'directory'],
    [undefined, 'directory'],
  ])('discovery by %j gives %s', async (discover, tool) => {
    const files = { ...FILES, 'app/sub/deep/b.cue': '', 'root.txt': '', 'app/out': { link: '/' } }
    const plugins = await install({ tool: { discover, generate: sh('true') } })
    expect((await prepare(plugins, { files })).tool).toBe(tool)
  })

  test('the first to match beats the files in the folder, but not a tool that is named', async () => {
    const spec = (name) => ({ discover: { fileName: '*.txt' }, generate: reporting(`echo ${name}`) })
    const plugins = await install({ b: spec('b'), a: spec('a') })
    const files = { ...FILES, 'app/kustomization.yaml': '' }
    expect(await said(prepare(plugins, { files }))).toBe('a')
    expect(await said(prepare(plugins, { files, plugin: { name: 'b' } }))).toBe('b')
    expect((await prepare(plugins, { files, tool: 'directory' })).tool).toBe('directory')
  })

  test('a name includes the version, and its rule must still match', async () => {
    const plugins = await install({
      tool: { version: 'v1.0', discover: { fileName: '*.cue' }, generate: sh('true') },
    })
    const failure = (plugin) => failureOf(prepare(plugins, { plugin }))
    expect(await failure({ name: 'tool' })).toBe(
      'there is no plugin named "tool". The plugins are: tool-v1.0',
    )
    expect(await failure({ name: 'tool-v1.0' })).toContain('has a discovery rule that does not match "app"')
    expect(await failure({})).toContain(`no plugin's discovery rule matches "app"`)
  })

  test('a discovery command runs once for a tree and an environment', async () => {
    const count = join(await folderOf(), 'count')
    const plugins = await install({
      tool: { discover: { find: sh(`printf x | tee -a ${count}`) }, generate: sh('true') },
    })
    const tree = memoryTree(FILES)
    await Promise.all([prepare(plugins, { tree }), prepare(plugins, { tree })])
    expect(await readFile(count, 'utf8')).toBe('x')
    await prepare(plugins, { tree, revision: 'other' })
    await prepare(plugins)
    expect(await readFile(count, 'utf8')).toBe('xxx')
  })

  test('a discovery command that cannot start is an error, not a "no"', async () => {
    const plugins = await install({
      tool: { discover: { find: { command: ['absent'] } }, generate: sh('true') },
    })
    expect(await failureOf(prepare(plugins))).toContain(
      'the plugin "tool" failed: discovery: cannot start absent',
    )
  })

  test.each([
    ['a pipeline that fails at its start', '(echo broken >&2; exit 1) | cat', 'it printed no objects'],
    ['an empty list', `echo broken >&2; echo '{"kind":"List","items":[]}'`, 'it printed no objects'],
    ['text', 'echo broken >&2; echo hello', 'it must print only Kubernetes objects'],
    [
      'objects, and then a failure',
      `echo '${configMap('a')}'; echo broken >&2; exit 3`,
      'generate ended with code 3',
    ],
    ['a kill', 'echo broken >&2; kill -9 $$', 'generate was killed'],
  ])('D1: %s is an error', async (_name, script, problem) => {
    const message = await failureOf(named({ generate: sh(script) }))
    expect(message).toContain(`the plugin "tool" failed: ${problem}`)
    expect(message).toMatch(/Its standard error ends: broken$/)
  })

  test('S5: a failed init is quoted without values or scratch paths', async () => {
    const plugin = {
      env: [{ name: 'KEY', value: 'hunter2\nsecond line' }],
      parameters: [{ name: 'n', string: '1' }],
    }
    const init = sh('seq 5000 >&2; echo "$PWD/a.txt: $ARGOCD_ENV_KEY, $PARAM_N of 10" >&2; exit 1')
    const message = await failureOf(named({ init, generate: sh('true') }, { plugin }))
    expect(message).toMatch(/^the plugin "tool" failed: init ended with code 1\. Its standard error ends: …/)
    expect(message).toMatch(/\napp\/a\.txt: \$ARGOCD_ENV_KEY\n\$ARGOCD_ENV_KEY, \$PARAM_N of 10$/)
    expect(message.length).toBeLessThan(2100)
  })

  test('S18: time and output are limited', async () => {
    expect(await failureOf(named({ generate: sh('yes') }))).toContain('more than 32 MiB')
    vi.stubEnv('LADING_RENDER_TIMEOUT_SECONDS', '1')
    expect(await failureOf(named({ generate: sh('sleep 100') }))).toContain('1 s, which is the limit')
  })

  test('an abort ends the plugin', async () => {
    const file = join(await folderOf(), 'pid')
    const stop = new AbortController()
    const running = (
      await named({ generate: sh(`echo $$ > ${file}.new; mv ${file}.new ${file}; exec sleep 100`) })
    ).run(stop)
    const pid = Number(await eventually(() => readFile(file, 'utf8')))
    stop.abort(new Error('enough'))
    await expect(running).rejects.toThrow('enough')
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'))
  })

  test('the input key is what the user wrote, and the cache key is the rest', async () => {
    const plugins = await install({ tool: { generate: sh('true') } })
    const plugin = { name: 'tool', env: [{ name: 'A', value: '$KUBE_VERSION' }] }
    const first = await prepare(plugins, { plugin })
    const changes = async (options, others = plugins) => {
      const next = await prepare(others, { plugin, ...options })
      return ['inputKey', 'cacheKey'].filter((key) => next[key] !== first[key]).join()
    }
    expect(first).toMatchObject({ mayVary: true, volatile: true })
    expect(await changes({})).toBe('')
    expect(await changes({ files: { ...FILES, elsewhere: '' }, revision: 'def' })).toBe('cacheKey')
    expect(await changes({ capabilities: { ...CAPABILITIES, kubeVersion: '1.35.0' } })).toBe('cacheKey')
    expect(await changes({}, await install({ tool: { generate: sh('false') } }))).toBe('cacheKey')
    expect(await changes({ files: { ...FILES, 'app/sub/b': '' } })).toBe('inputKey,cacheKey')
    expect(await changes({ plugin: { name: 'tool' } })).toBe('inputKey,cacheKey')
  })

  describe('a variable read by its old name', () => {
    const plugin = { env: [{ name: 'COLOUR', value: 'green' }] }
    const WARNING =
      'the plugin "tool" reads $COLOUR, which is not set: plugin.env reaches it as $ARGOCD_ENV_COLOUR. Change the plugin to read that'

    test.each([
      ['echo $COLOUR', true],
      ['COLOUR=${COLOUR:-red}', true],
      ['sh ./old.sh', true],
      ['echo $COLOURS $ARGOCD_ENV_COLOUR', false],
      ['# $COLOUR', false],
      ['COLOUR=red; echo $COLOUR', false],
      ['echo ${ARGOCD_ENV_COLOUR:-$COLOUR}', false],
      ['export $(env | sed -n s/^ARGOCD_ENV_//p); echo $COLOUR', false],
    ])('in %j: %s', async (script, warns) => {
      const files = { 'app/old.sh': 'echo "${COLOUR}"' }
      expect((await named({ generate: sh(script) }, { plugin, files })).warnings).toEqual(
        warns ? [WARNING] : [],
      )
    })

    test("is found in a script on the plugin's disk, and added to a failure", async () => {
      const script = join(await folderOf({ gen: '#!/bin/sh -u\necho $COLOUR' }), 'gen')
      expect(await failureOf(named({ generate: { command: [script] } }, { plugin }))).toContain(WARNING)
    })

    test('is no fault when the plugin has it of its own', async () => {
      vi.stubEnv('COLOUR', 'red')
      expect((await named({ generate: sh('echo $COLOUR') }, { plugin })).warnings).toEqual([])
    })
  })

  test('says that provideGitCreds is not supported', async () => {
    const { warnings } = await named({ provideGitCreds: true, generate: sh('true') })
    expect(warnings).toEqual([expect.stringContaining('provideGitCreds, which is not supported')])
  })
})

describe('the folder of plugins', () => {
  const good = pluginFile('a', { generate: sh('true') })

  test('a child process gets nothing that names the cluster', async () => {
    for (const name of ['KUBECONFIG', 'KUBERNETES_SERVICE_HOST', 'HELM_KUBETOKEN'])
      vi.stubEnv(name, 'the-way-in')
    const plugins = await ROUTES.child({ tool: { generate: reporting('env') } })
    const variables = await said(prepare(plugins, { plugin: { name: 'tool' } }))
    expect(variables).toContain('PATH=')
    expect(variables).not.toContain('the-way-in')
  })

  test('discovery by file name reads no file', async () => {
    const plugins = await ROUTES.child({
      tool: { discover: { find: { glob: '**/*.txt' } }, generate: sh('true') },
    })
    const tree = { ...memoryTree(FILES), read: () => Promise.reject(new Error('read')) }
    expect((await prepare(plugins, { tree })).tool).toBe('plugin')
  })

  test('may be a mounted ConfigMap, with other files in it', async () => {
    const folder = await folderOf({
      'a.yaml': good,
      '..data/plugin.yaml': good,
      'values.yaml': 'a: 1',
      'gen.sh': '{',
    })
    expect(await (await loadPlugins(folder, log))()).toMatchObject([{ name: 'a' }])
  })

  test.each([
    [{ 'a.yaml': 'kind: ConfigManagementPlugin\nspec: [\n' }, /a\.yaml:3: invalid YAML/],
    [
      {
        'a.yaml':
          'kind: ConfigManagementPlugin\nmetadata: {name: a}\nspec:\n  generate:\n    command: make\n',
      },
      /a\.yaml:5: spec\.generate\.command: expected array/,
    ],
    [
      { 'a.yaml': 'kind: ConfigManagementPlugin\nmetadata: {name: a}\nspec: {}\n' },
      /a\.yaml:3: spec\.generate is required/,
    ],
    [
      { 'a.yaml': pluginFile('a', { discover: { fileName: '[' }, generate: sh('true') }) },
      /a\.yaml:\d+: .*not a valid glob/,
    ],
    [{ 'a/plugin.yaml': configMap('a') }, /plugin\.yaml:1: it holds no ConfigManagementPlugin/],
    [{ 'a.yaml': good, 'b.yaml': good }, /b\.yaml: the plugin "a" is already defined in .*a\.yaml/],
  ])('%j is refused', async (files, message) => {
    const error = await loadPlugins(await folderOf(files), log).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(Failure)
    expect(error.message).toMatch(message)
  })

  test('a sidecar may come late, is an error while it is away, and may come back changed', async () => {
    const folder = await folderOf()
    const plugins = await loadPlugins(folder, log)
    const start = (word) =>
      startSidecar(folder, 'tool', { discover: { fileName: '*.txt' }, generate: reporting(`echo ${word}`) })
    expect(await failureOf(prepare(plugins, { plugin: { name: 'tool' } }))).toContain(
      'No plugin is installed',
    )

    const stop = await start('first')
    await eventually(async () => expect(await said(prepare(plugins))).toBe('first'))
    const { cacheKey } = await prepare(plugins)
    await stop()
    expect(await failureOf(prepare(plugins))).toContain(
      'the plugin "tool" failed: its sidecar does not answer',
    )

    onTestFinished(await start('second'))
    await eventually(async () => expect((await prepare(plugins)).cacheKey).not.toBe(cacheKey))
    expect(await said(prepare(plugins))).toBe('second')
  })
})

describe("a sidecar that answers as Argo CD's does", () => {
  const failing = (message) => () => Promise.reject(new Failure(message))
  async function answering(methods) {
    const folder = await folderOf()
    const all = { [DESCRIBE]: async () => encode([1, MATCH in methods]), ...methods }
    onTestFinished(await listen(join(folder, 'tool.sock'), new Map(Object.entries(all)), 2 ** 20))
    return loadPlugins(folder, log)
  }

  test('gives one document for each object', async () => {
    const document = (name) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } })
    const plugins = await answering({
      [GENERATE]: async () => encode([1, document('a')], [1, document('b')]),
    })
    const manifests = await (await prepare(plugins, { plugin: { name: 'tool' } })).run()
    expect(manifests.map(({ object }) => object.metadata.name)).toEqual(['a', 'b'])
  })

  test('S5: has its errors cleaned', async () => {
    const plugins = await answering({
      [GENERATE]: failing('exit status 1: /tmp/_cmp_server/0f-1e/app/x: bad hunter2 é%'),
    })
    const plugin = { name: 'tool', env: [{ name: 'KEY', value: 'hunter2' }] }
    expect(await failureOf(prepare(plugins, { plugin }))).toBe(
      'the plugin "tool" failed: exit status 1: app/x: bad $ARGOCD_ENV_KEY é%',
    )
  })

  test('says "no" by reporting that its discovery command failed', async () => {
    const no = await answering({
      [MATCH]: failing('error running find command: `grep x` failed exit status 1'),
    })
    expect((await prepare(no)).tool).toBe('directory')
    expect(await failureOf(prepare(await answering({ [MATCH]: failing('disk full') })))).toContain(
      'disk full',
    )
  })
})
