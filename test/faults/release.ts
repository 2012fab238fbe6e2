// The HelmRelease under test: its chart in Git, random commits to that, and whether it has settled.
import { toYaml } from '../../src/manifest/yaml.ts'
import { configMap, within, yaml } from '../support/objects.ts'
import { keptByLookup, LISTED } from './chart.ts'
import type { Commit, Wanted } from './model.ts'
import type { Random } from './random.ts'

export const RELEASE = 'release'
export const RELEASE_HOOK = 'release-hook'

const NAMES = Array.from({ length: 5 }, (_, index) => `part-${index}`)
const HOOK = configMap(RELEASE_HOOK, {}, { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } })

export class ReleaseModel {
  readonly #random: Random
  readonly #values = new Map(NAMES.slice(0, 3).map((name) => [name, 1]))
  #edition = 0

  constructor(random: Random) {
    this.#random = random
  }

  /** Only one commit in three changes it, since a run of Helm takes longer than all the rest. */
  commit(): Pick<Commit, 'edits' | 'removed'> {
    if (this.#random.between(1, 3) > 1) return { edits: [], removed: [] }
    this.#edition++
    const name = this.#random.pick(NAMES)
    const sort = this.#values.has(name) ? this.#random.pick(['change', 'remove']) : 'add'
    if (sort === 'remove') this.#values.delete(name)
    else this.#values.set(name, this.#random.between(1, 9999))
    return {
      edits: [{ sort: `${sort} in the release`, detail: name }],
      removed: sort === 'remove' ? [name] : [],
    }
  }

  files(): Record<string, string> {
    return within(RELEASE, {
      'Chart.yaml': `apiVersion: v2\nname: ${RELEASE}\nversion: 1.0.${this.#edition}\n`,
      'values.yaml': toYaml({ objects: this.#objects() }),
      'templates/hook.yaml': yaml(HOOK),
      'templates/login.yaml': keptByLookup('release-login'),
      'templates/listed.yaml': LISTED,
    })
  }

  wanted(): Wanted[] {
    const login = { kind: 'Secret', metadata: { name: 'release-login' }, data: { generated: /^.{24}$/ } }
    return [login, ...this.#objects()].map((object) => ({ folder: RELEASE, object }))
  }

  #objects(): object[] {
    return [...this.#values].map(([name, value]) => configMap(name, { [`key-${value % 3}`]: String(value) }))
  }
}

/** It has no remediation, so a fault that were counted as the chart's would leave it failed for good. */
export function releaseResources(name: string, namespace: string, url: string, targetNamespace: string) {
  const metadata = { name, namespace }
  const chart = { spec: { chart: RELEASE, sourceRef: { kind: 'GitRepository', name } } }
  return [
    {
      apiVersion: 'source.toolkit.fluxcd.io/v1',
      kind: 'GitRepository',
      metadata,
      spec: { interval: '1h', url, ref: { branch: 'main' } },
    },
    {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata,
      spec: { interval: '1h', chart, targetNamespace, releaseName: RELEASE },
    },
  ]
}

export function isReleased({ status }, files: Record<string, string>): boolean {
  const [latest] = status?.history ?? []
  return (
    status?.conditions?.some(({ type, status: holds }) => type === 'Ready' && holds === 'True') &&
    latest?.status === 'deployed' &&
    files[`${RELEASE}/Chart.yaml`].endsWith(`version: ${latest.chartVersion}\n`)
  )
}
