// Puts each chart where Kustomize looks before it would pull one, so that it never does.
import { renderError } from '../../delivery/failure.ts'
import type { KustomizeOptions } from '../../delivery/recipe.ts'
import type { HelmSource } from '../../delivery/source.ts'
import { canonicalJson, type JsonMap } from '../../manifest/json.ts'
import { addChartFiles, type ChartFiles } from '../helm/chart-files.ts'
import { Inputs, joinPath } from '../inputs.ts'
import type { ChartFields } from './chart-fields.ts'
import type { Spot } from './layout.ts'
import { about, fetchAhead, type Remotes } from './remotes.ts'

export interface UsedChart {
  /** Starts a message about it. */
  subject: string
  /** Where its files are read from. */
  inputs: Inputs
  folder: string
  files: ChartFiles
  /** Where Helm finds it. */
  onDisk: { root: string; path: string }
  fields: ChartFields
}

/** Kustomize only asks whether there is one. The real one may hold a login. */
const SOME_REPO = 'fetched'

export class Charts {
  readonly used: UsedChart[] = []
  readonly #remotes: Remotes
  readonly #refusal: string | undefined
  /** The folder of each fetched chart, by its source. */
  readonly #names = new Map<string, string>()

  constructor(remotes: Remotes, { enableHelm, chartsRefused }: KustomizeOptions) {
    this.#remotes = remotes
    this.#refusal = enableHelm
      ? undefined
      : (chartsRefused ?? 'Helm charts in a kustomization need --enable-helm in kustomize.buildOptions')
  }

  /** Gives the entries and the `chartHome` that Kustomize is to see. */
  async add(
    charts: ChartFields[],
    written: string | undefined,
    spot: Spot,
    file: string,
  ): Promise<{ charts: JsonMap[]; chartHome: string }> {
    if (this.#refusal) throw renderError(`${file}: ${this.#refusal}`)
    const { inputs } = spot.repository
    const home = written || 'charts'
    const homeFound = await inputs.find(spot.folder, home, `${file}: chartHome "${home}"`)

    const wanted: { fields: ChartFields; subject: string; at: string | HelmSource }[] = []
    for (const fields of charts) {
      const subject = `${file}: the chart "${fields.name}"`
      checkValuesPaths(fields, spot, subject)
      const path = joinPath(home, localPath(fields))
      const found = await inputs.find(spot.folder, path, subject)
      wanted.push({
        fields,
        subject,
        at: found?.type === 'directory' ? found.path : sourceOf(fields, subject, path),
      })
    }
    await fetchAhead(
      wanted.flatMap(({ at }) => (typeof at === 'string' ? [] : [() => this.#remotes.tree(at)])),
    )

    // Without a local chart the folder need not exist, and fetched ones go beside the kustomization.
    const inHome = homeFound && wanted.some(({ at }) => typeof at === 'string')
    const entries: JsonMap[] = []
    for (const { fields, subject, at } of wanted) {
      if (typeof at === 'string') {
        const files = await about(subject, addChartFiles(inputs, at))
        const path = joinPath(spot.folder, joinPath(home, localPath(fields)))
        this.used.push({ subject, inputs, folder: at, files, fields, onDisk: { root: inputs.root, path } })
        entries.push({ ...fields, repo: fields.repo && SOME_REPO, devel: undefined })
        continue
      }
      const from = new Inputs(await about(subject, this.#remotes.tree(at)))
      const files = await about(subject, addChartFiles(from, ''))
      const name = this.#nameOf(at)
      const folder = joinPath(inHome ? homeFound.path : spot.folder, name)
      // Files of the repository's own would become part of the chart without being checked.
      if (await inputs.find('', folder, subject))
        throw renderError(`${subject} is to be put in ${folder}. Rename what is there`)
      for (const [below, content] of files) inputs.place(joinPath(folder, below), from, content)
      const path = joinPath(spot.folder, inHome ? joinPath(home, name) : name)
      this.used.push({
        subject,
        inputs: from,
        folder: '',
        files,
        fields,
        onDisk: { root: inputs.root, path },
      })
      entries.push({ ...fields, name, repo: undefined, version: undefined, devel: undefined })
    }
    return { charts: entries, chartHome: inHome ? home : '.' }
  }

  /** With its dot, Helm does not take it for a subchart if the folder is also a chart's `charts/`. */
  #nameOf(source: HelmSource): string {
    const key = canonicalJson(source)
    const name = this.#names.get(key) ?? `.lading-chart-${this.#names.size + 1}`
    this.#names.set(key, name)
    return name
  }
}

function localPath({ name, repo, version }: ChartFields): string {
  return repo && version ? `${name}-${version}/${name}` : name
}

function sourceOf({ name, repo, version, devel }: ChartFields, subject: string, path: string): HelmSource {
  if (!repo) throw renderError(`${subject} has no repo, and there is no folder "${path}"`)
  if (!/^(?:https?|oci):\/\//i.test(repo)) {
    throw renderError(`${subject} has a repo that does not start with https://, http:// or oci://`)
  }
  const revision = version || (devel === true ? '>=0.0.0-0' : '*')
  return { type: 'helm', url: repo.replace(/\/+$/, ''), chart: name, revision }
}

/** Helm reads its argument as a row of CSV, so what follows a comma would be a path of its own. */
function checkValuesPaths({ additionalValuesFiles }: ChartFields, { folder }: Spot, subject: string): void {
  if (additionalValuesFiles?.some((path) => /[,"\r\n]/.test(joinPath(folder, path)))) {
    throw renderError(
      `${subject}: the paths of additionalValuesFiles cannot hold a comma, a quote or a line break`,
    )
  }
}
