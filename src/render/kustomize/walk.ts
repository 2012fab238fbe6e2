// Follows a kustomization to everything that Kustomize would read for it.
import { renderError } from '../../delivery/failure.ts'
import { type JsonMap, sameJson } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { decodeText } from '../../manifest/yaml.ts'
import { type Found, type InputFile, type Inputs, shown } from '../inputs.ts'
import { MAX_KUSTOMIZATIONS, MIB, pastLimit } from '../limits.ts'
import { rememberByDigest } from '../remember.ts'
import { handOver, KUSTOMIZATION_NAMES, parseKustomization } from './kustomization.ts'
import { checkOnlyGathers, parsePlugins, shapeOfPlugin } from './plugins.ts'
import { KUSTOMIZATION, type Reference, rewriteReferences } from './references.ts'

export interface Build {
  /** The path of the top kustomization. */
  file: string
  /** What Kustomize is given in the place of each kustomization and plugin configuration, by path. */
  documents: Map<string, JsonMap[]>
  /** Files of objects, and how a kustomization names each. */
  resources: Map<string, { file: InputFile; reference: string }>
  /** The other YAML that Kustomize will parse. */
  yamlFiles: Map<string, InputFile>
  inlineYaml: { text: string; place: string }[]
}

export type Edit = (kustomization: JsonMap, file: string) => JsonMap

/** Where a reference is written, and the folder that it is relative to. */
interface Place {
  file: string
  folder: string
  /** Inside a folder of plugin configurations: the folder of the kustomization that runs them. */
  pluginsOf?: string
}

const URL_START = /^(?:https?:|(?:git::)?[a-z]+:\/\/)/i
/** Kustomize tries these as local paths first. */
const GIT_ADDRESS = /^(?:git::|[a-z][a-z\d-]*@[^/:]+[/:]|github\.com[/:])/i

const kustomizations = rememberByDigest<JsonMap>(4 * MIB)
const pluginFiles = rememberByDigest<KubeObject[]>(MIB)

export function isRemote(reference: string): boolean {
  return URL_START.test(reference) || GIT_ADDRESS.test(reference)
}

/** `edit` is applied to the top kustomization before its references are followed. */
export async function walkKustomization(inputs: Inputs, folder: string, edit: Edit): Promise<Build> {
  const walk = new Walk(inputs)
  return { file: await walk.kustomization(folder, undefined, edit), ...walk.found }
}

class Walk {
  readonly found: Omit<Build, 'file'> = {
    documents: new Map(),
    resources: new Map(),
    yamlFiles: new Map(),
    inlineYaml: [],
  }
  readonly #inputs: Inputs
  /** The folders being walked, outermost first. */
  readonly #trail: string[] = []
  /** How many builds each finished folder costs. Kustomize repeats them; this walk need not. */
  readonly #costs = new Map<string, number>()
  #builds = 0

  constructor(inputs: Inputs) {
    this.#inputs = inputs
  }

  async kustomization(folder: string, pluginsOf: string | undefined, edit?: Edit): Promise<string> {
    const input = await this.#kustomizationIn(folder)
    const file = input.path
    const parsed = await kustomizations(input, async () => parseKustomization(await this.#text(input), file))
    if (pluginsOf !== undefined) checkOnlyGathers(parsed, file)

    this.#trail.push(folder)
    const rewritten = await rewriteReferences(
      edit?.(parsed, file) ?? parsed,
      KUSTOMIZATION,
      file,
      (reference) => this.#follow(reference, { file, folder, pluginsOf }),
    )
    this.#trail.pop()
    this.#replace(file, [rewritten])
    return file
  }

  async #kustomizationIn(folder: string): Promise<InputFile> {
    const files: InputFile[] = []
    for (const name of KUSTOMIZATION_NAMES) {
      const found = await this.#inputs.find(folder, name, `${name} in "${shown(folder)}"`)
      if (found?.type === 'file') files.push(found)
    }
    const [file, second] = files
    if (!file) throw renderError(`the folder "${shown(folder)}" has no kustomization.yaml`)
    if (second) throw renderError(`${file.path} and ${second.path} are both kustomizations. Keep one`)
    this.#inputs.add(file)
    return file
  }

  /** Gives the text that Kustomize is to see in the reference's place. */
  async #follow(reference: Reference, place: Place): Promise<string> {
    const { role, text, field } = reference
    const inline = `${place.file} (inline text in ${field})`
    switch (role) {
      case 'resource':
        await this.#include(reference, place, place.pluginsOf)
        return text
      case 'plugin':
        // Whatever has a colon may be YAML to Kustomize, even if a file has that name.
        if (text.includes(':') && !isRemote(text)) {
          return handOver(await this.#plugins(parsePlugins(text, inline), { ...place, file: inline }))
        }
        await this.#include(reference, place, place.folder)
        return text
      case 'yaml':
      case 'yamlOrInline': {
        // Inline text is looked up too: Kustomize would try it as a path if it failed to parse.
        const mayBeInline = role === 'yamlOrInline' && text.includes(':')
        if (mayBeInline && !(await this.#find(reference, place))) {
          this.found.inlineYaml.push({ text, place: inline })
        } else {
          const file = await this.#file(reference, place)
          this.found.yamlFiles.set(file.path, file)
        }
        return text
      }
      case 'inlineYaml':
        this.found.inlineYaml.push({ text, place: inline })
        return text
      case 'data':
        await this.#file(reference, place)
        return text
      case 'keyedData':
        await this.#file({ ...reference, text: text.slice(text.indexOf('=') + 1) }, place)
        return text
      case 'chart':
        throw renderError(
          `${place.file}: Helm charts in a kustomization (helmCharts) are not supported yet. ` +
            `Deliver the chart "${text}" as a source of its own`,
        )
    }
  }

  async #include(reference: Reference, place: Place, pluginsOf: string | undefined): Promise<void> {
    const found = await this.#existing(reference, place)
    if (found.type === 'directory') return this.#includeFolder(found.path, pluginsOf, place)

    const file = found.path
    this.#inputs.add(found)
    if (pluginsOf === undefined) {
      this.found.resources.set(file, { file: found, reference: reference.text })
    } else {
      const plugins = await pluginFiles(found, async () => parsePlugins(await this.#text(found), file))
      this.#replace(file, await this.#plugins(plugins, { file, folder: pluginsOf }))
    }
  }

  async #includeFolder(folder: string, pluginsOf: string | undefined, { file }: Place): Promise<void> {
    if (this.#trail.includes(folder)) {
      const cycle = [...this.#trail.slice(this.#trail.indexOf(folder)), folder]
      throw renderError(`${file}: kustomizations include each other: ${cycle.map(shown).join(' → ')}`)
    }

    const key = JSON.stringify([folder, pluginsOf])
    const cost = this.#costs.get(key)
    const before = this.#builds
    this.#builds += cost ?? 1
    if (this.#builds > MAX_KUSTOMIZATIONS) {
      throw pastLimit(`${file}: bases and components are included more than ${MAX_KUSTOMIZATIONS} times`)
    }
    if (cost !== undefined) return
    await this.kustomization(folder, pluginsOf)
    this.#costs.set(key, this.#builds - before)
  }

  async #plugins(plugins: KubeObject[], place: Place): Promise<JsonMap[]> {
    const follow = (reference: Reference): Promise<string> => this.#follow(reference, place)
    const rewritten: JsonMap[] = []
    for (const plugin of plugins) {
      rewritten.push(await rewriteReferences(plugin, shapeOfPlugin(plugin, place.file), place.file, follow))
    }
    return rewritten
  }

  async #file(reference: Reference, place: Place): Promise<InputFile> {
    const found = await this.#existing(reference, place)
    if (found.type !== 'file') throw renderError(`${subjectOf(reference, place)} is a folder, not a file`)
    this.#inputs.add(found)
    return found
  }

  async #existing(reference: Reference, place: Place): Promise<Found> {
    const found = await this.#find(reference, place)
    if (found) return found
    if (isRemote(reference.text)) throw remoteError(reference, place)
    throw renderError(`${subjectOf(reference, place)} does not exist`)
  }

  #find(reference: Reference, place: Place): Promise<Found | undefined> {
    if (URL_START.test(reference.text)) throw remoteError(reference, place)
    return this.#inputs.find(place.folder, reference.text, subjectOf(reference, place))
  }

  async #text(file: InputFile): Promise<string> {
    return decodeText(await this.#inputs.read(file))
  }

  #replace(file: string, documents: JsonMap[]): void {
    const earlier = this.found.documents.get(file)
    // A link can share the top kustomization with another folder, where its edits were never followed.
    if (earlier && !sameJson(earlier, documents)) {
      throw renderError(`${file} is used twice, with different options. Give each use its own copy`)
    }
    this.found.documents.set(file, documents)
  }
}

function subjectOf({ field, text }: Reference, { file }: Place): string {
  // An address may carry a login before its host, or a token in its query.
  const safe = isRemote(text) ? text.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '') : text
  return `${file}: ${field} "${safe.split('\n', 1)[0]}"`
}

function remoteError(reference: Reference, place: Place): Error {
  return renderError(
    `${subjectOf(reference, place)} is remote, which is not supported yet. Copy it into the repository`,
  )
}
