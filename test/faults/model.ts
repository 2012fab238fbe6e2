// What Git wants, and random commits to it.
import { toYaml } from '../../src/manifest/yaml.ts'
import { argo, configMap, service, within, yaml } from '../support/objects.ts'
import { CHART, chartObjects, HOOK_POLICIES } from './chart.ts'
import type { Random } from './random.ts'
import { ReleaseModel } from './release.ts'

/** One Application each, all with the same destination, so that an object can move between them. */
export const FOLDERS = ['plain', 'kustomize', 'chart']

// Few names, so that removed objects come back.
const NAMES = Array.from({ length: 12 }, (_, index) => `item-${index}`)
const EDITS = ['add', 'add', 'change', 'change', 'remove', 'remove', 'move', 'move', 'values']

interface Item {
  folder: string
  value: number
  wave: number
}

export interface Commit {
  edits: { sort: string; detail: string }[]
  files: Record<string, string>
  /** The names of the objects that it takes out of Git. */
  removed: string[]
}

export interface Wanted {
  folder: string
  /** A pattern stands for a generated value. */
  object: any
}

export class Model {
  readonly #random: Random
  readonly #release: ReleaseModel
  readonly #items = new Map<string, Item>()
  /** Rises with every change to the chart's inputs, and with nothing else. */
  #edition = 0
  #hookPolicy = HOOK_POLICIES[0]

  constructor(random: Random) {
    this.#release = new ReleaseModel(random.fork('release'))
    this.#random = random
    for (const [index, name] of NAMES.slice(0, 6).entries()) this.#put(name, FOLDERS[index % FOLDERS.length])
  }

  commit(): Commit {
    const before = [...this.#items.keys()]
    const edits = Array.from({ length: this.#random.between(1, 2) }, () => this.#edit())
    const release = this.#release.commit()
    const removed = [...before.filter((name) => !this.#items.has(name)), ...release.removed]
    return { edits: [...edits, ...release.edits], files: this.files(), removed }
  }

  files(): Record<string, string> {
    const values = {
      edition: String(this.#edition),
      hookPolicy: this.#hookPolicy,
      objects: this.#objectsIn('chart'),
    }
    return {
      'plain/objects.yaml': yaml(...this.#objectsIn('plain')),
      'kustomize/objects.yaml': yaml(...this.#objectsIn('kustomize')),
      'kustomize/kustomization.yaml': 'resources: [objects.yaml]\n',
      ...within('chart', { ...CHART, 'values.yaml': toYaml(values) }),
      ...this.#release.files(),
    }
  }

  wanted(): Wanted[] {
    return [
      ...FOLDERS.flatMap((folder) => this.#objectsIn(folder).map((object) => ({ folder, object }))),
      ...chartObjects(String(this.#edition)).map((object) => ({ folder: 'chart', object })),
      ...this.#release.wanted(),
    ]
  }

  #objectsIn(folder: string): any[] {
    const items = [...this.#items].filter(([, item]) => item.folder === folder)
    // Lading rightly refuses to empty an Application, so each keeps one object for good.
    return [configMap(`${folder}-anchor`), ...items.map(([name, item]) => objectOf(name, item))]
  }

  #edit(): Commit['edits'][number] {
    const sort = this.#random.pick(EDITS)
    if (sort === 'values') {
      this.#edition++
      this.#hookPolicy = this.#random.pick(HOOK_POLICIES)
      return { sort, detail: this.#hookPolicy }
    }
    const candidates = NAMES.filter((name) => this.#items.has(name) !== (sort === 'add'))
    if (candidates.length === 0) return this.#edit()

    const name = this.#random.pick(candidates)
    const from = this.#items.get(name)?.folder
    const to = sort === 'change' ? from : this.#random.pick(FOLDERS.filter((folder) => folder !== from))
    if (sort === 'remove') this.#items.delete(name)
    else if (sort === 'move') this.#items.get(name).folder = to
    else this.#put(name, to)
    const folders = sort === 'move' ? [from, to] : [from ?? to]
    if (folders.includes('chart')) this.#edition++
    return { sort, detail: `${name} (${folders.join(' to ')})` }
  }

  #put(name: string, folder: string): void {
    this.#items.set(name, { folder, value: this.#random.between(1, 9999), wave: this.#random.between(-1, 1) })
  }
}

function objectOf(name: string, { value, wave }: Item) {
  const metadata = { name, ...argo({ 'sync-wave': wave }) }
  // The key varies too, so that a field left behind shows.
  const key = `key-${value % 3}`
  const shapes = [
    configMap(name, { [key]: String(value) }),
    { apiVersion: 'v1', kind: 'Secret', data: { [key]: btoa(String(value)) } },
    service(name, { ports: [{ port: value }] }),
  ]
  return { ...shapes[NAMES.indexOf(name) % shapes.length], metadata }
}
