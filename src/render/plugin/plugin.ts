import type { Capabilities, PluginOptions } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import type { Labels } from '../../manifest/object.ts'

export interface PluginRequest {
  tree: Tree
  /** Where the plugin starts. It holds no links. */
  folder: string
  options: PluginOptions
  buildEnvironment: Labels
  capabilities?: Capabilities
}

export interface PluginOutput {
  text: string
  /** The end of its standard error, fit to show. */
  remarks: string
}

/** A renderer that the administrator has added. Its RenderErrors need not name it: the caller does. */
export interface Plugin {
  name: string
  /** Changes whenever the same request might get another answer. */
  fingerprint: string
  /** Whether its rules fit the folder, or undefined if it has none. Not finding out is an error, never "no". */
  matches(request: PluginRequest): Promise<boolean | undefined>
  /** What will not work as the user expects, though the render goes on. */
  warnings(request: PluginRequest): Promise<string[]>
  generate(request: PluginRequest, run: { signal?: AbortSignal; skewClock?: boolean }): Promise<PluginOutput>
}

/** The plugins as they are now, in the order in which discovery tries them. Some may start after Lading does. */
export type Plugins = () => Promise<Plugin[]>
