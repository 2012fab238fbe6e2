// What a plugin expects that it will not get. Argo CD renders such a plugin without a word.
import { readFile, stat } from 'node:fs/promises'
import { z } from 'zod'
import type { PluginRequest } from '../../../render/plugin/plugin.ts'
import { follow } from '../../../render/plugin/whole-tree.ts'
import type { PluginConfig } from './config.ts'
import { USER_PREFIX, variablesFor } from './environment.ts'

/** What is known where the plugin runs. It holds no variable's value. */
export const surveySchema = z.object({
  /** The variables that its commands, and the scripts on its own disk, read and set. */
  read: z.array(z.string()),
  set: z.array(z.string()),
  /** Whether a script takes the prefix off all the user's variables. */
  unprefixes: z.boolean(),
  /** Words of its commands that may name scripts in the repository. */
  relativePaths: z.array(z.string()),
})
export type Survey = z.infer<typeof surveySchema>
type Usage = Omit<Survey, 'relativePaths'>

const LARGEST_SCRIPT = 256 * 1024

export async function survey({ init, generate }: PluginConfig, own: NodeJS.ProcessEnv): Promise<Survey> {
  const commands = [...(init ?? []), ...generate].join('\n')
  const words = [...new Set(commands.match(/[\w./-]+/g))].filter((word) => !word.startsWith('-'))
  const folders = own.PATH?.split(':').filter((folder) => folder.startsWith('/')) ?? []
  const programs = [init?.[0], generate[0]].filter((program) => program && !program.includes('/'))
  const paths = [
    ...words.filter((word) => word.startsWith('/')),
    ...programs.flatMap((program) => folders.map((folder) => `${folder}/${program}`)),
  ]
  const usage = usageIn([commands, ...(await Promise.all(paths.map(readScript)))].join('\n'))
  return {
    ...usage,
    set: [...usage.set, ...Object.keys(own)],
    relativePaths: words.filter((word) => /^[^/].*[./]|^\.\//.test(word)),
  }
}

/** For each variable that the Application sets and the plugin reads by its old name, what to change. */
export async function oldNameWarnings(
  name: string,
  found: Survey,
  request: PluginRequest,
): Promise<string[]> {
  const variables = variablesFor(request)
  const written = Object.keys(variables).filter((variable) => variable.startsWith(USER_PREFIX))
  if (written.length === 0) return []

  const scripts = await Promise.all(found.relativePaths.map((path) => scriptInTree(request, path)))
  const inTree = usageIn(scripts.join('\n'))
  if (found.unprefixes || inTree.unprefixes) return []
  const read = new Set([...found.read, ...inTree.read])
  const set = new Set([...found.set, ...inTree.set, ...Object.keys(variables)])
  return written
    .filter((variable) => !read.has(variable))
    .map((variable) => variable.slice(USER_PREFIX.length))
    .filter((old) => read.has(old) && !set.has(old))
    .map(
      (old) =>
        `the plugin "${name}" reads $${old}, which is not set: plugin.env reaches it as ` +
        `$${USER_PREFIX}${old}. Change the plugin to read that`,
    )
}

export function gitCredsWarning(name: string): string {
  return (
    `the plugin "${name}" sets provideGitCreds, which is not supported: it gets no Git login. ` +
    'Mount a login of its own where it runs'
  )
}

function usageIn(script: string): Usage {
  const code = script.replaceAll(/^\s*#.*$/gm, '')
  const names = (pattern: RegExp): string[] => [
    ...new Set(Array.from(code.matchAll(pattern), ([, name = '']) => name)),
  ]
  return {
    read: names(/(?<!\\)\$\{?([A-Za-z_]\w*)/g),
    // `NAME=${NAME:-default}` and `--set NAME=$NAME` still read it from outside.
    set: names(/(?<![\w${.-])([A-Za-z_]\w*)=(?!["']?\$\{?\1\b)/g),
    unprefixes: new RegExp(`${USER_PREFIX}(?!\\w)`).test(code),
  }
}

async function readScript(path: string): Promise<string> {
  try {
    const stats = await stat(path)
    return stats.isFile() && stats.size > 0 && stats.size <= LARGEST_SCRIPT
      ? textOf(await readFile(path))
      : ''
  } catch {
    // Most words are not files.
    return ''
  }
}

async function scriptInTree({ tree, folder }: PluginRequest, path: string): Promise<string> {
  const found = await follow(tree, folder, path)
  if (found?.type !== 'file' || found.size > LARGEST_SCRIPT) return ''
  return textOf(await tree.read(found.path))
}

function textOf(content: Buffer): string {
  return content.includes(0) ? '' : content.toString()
}
