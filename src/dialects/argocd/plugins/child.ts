// A plugin that runs as child processes of this one.
import { join } from 'node:path'
import { messageOf, renderError } from '../../../delivery/failure.ts'
import { digestOf } from '../../../manifest/json.ts'
import { decodeText } from '../../../manifest/yaml.ts'
import { toolLimits } from '../../../render/limits.ts'
import { holdsMatch } from '../../../render/plugin/find-file.ts'
import type { Plugin, PluginOutput, PluginRequest } from '../../../render/plugin/plugin.ts'
import { fitToShow, withRemarks } from '../../../render/plugin/remarks.ts'
import { rememberMatch } from '../../../render/plugin/remember-match.ts'
import { layOut } from '../../../render/plugin/whole-tree.ts'
import { withScratch } from '../../../system/folders.ts'
import { run } from '../../../system/process.ts'
import type { Command, PluginConfig } from './config.ts'
import { usersVariables, variablesFor } from './environment.ts'
import { gitCredsWarning, oldNameWarnings, type Survey, survey } from './warnings.ts'

interface Ended extends PluginOutput {
  exitCode: number
}

type Execute = (step: string, command: Command) => Promise<Ended>
type RunOptions = Parameters<Plugin['generate']>[1]

export interface ChildPlugin extends Plugin {
  survey: Survey
}

/** `own` is the environment that it starts from. */
export async function childPlugin(config: PluginConfig, own: NodeJS.ProcessEnv): Promise<ChildPlugin> {
  const { name, discover, init, generate, preserveFileMode, provideGitCreds } = config
  const found = await survey(config, own)

  function inCopy<T>(
    request: PluginRequest,
    options: RunOptions,
    use: (execute: Execute) => Promise<T>,
  ): Promise<T> {
    const { signal, skewClock } = options
    const variables = variablesFor(request, skewClock)
    return withScratch(async (root) => {
      await layOut(request.tree, root, { keepModes: preserveFileMode, signal })
      const cwd = join(root, request.folder)
      const settings = { cwd, env: { ...own, PWD: cwd, ...variables }, signal, ...toolLimits() }

      return use(async (step, [program, ...args]) => {
        const { exitCode, stdout, stderr } = await run(program, args, settings).catch((error: unknown) => {
          signal?.throwIfAborted()
          const lostMode =
            !preserveFileMode && /^[^/].*\//.test(program) && messageOf(error).endsWith('EACCES')
          const hint = lostMode ? '. To run a file from the repository, set preserveFileMode' : ''
          throw renderError(`${step}: ${messageOf(error)}${hint}`, error)
        })
        const said = stderr.replaceAll(`${root}/`, '').replaceAll(root, '.')
        const remarks = fitToShow(said, usersVariables(variables))
        if (exitCode === null) throw renderError(withRemarks(`${step} was killed by a signal`, remarks))
        return { exitCode, text: decodeText(stdout), remarks }
      })
    })
  }

  function matcher(): Plugin['matches'] {
    if (!discover) return () => Promise.resolve(undefined)
    if ('pattern' in discover)
      return ({ tree, folder }) => holdsMatch(tree, folder, discover.pattern, discover.deep)
    return rememberMatch(async (request) => {
      const { exitCode, text } = await inCopy(request, {}, (execute) =>
        execute('discovery', discover.command),
      )
      // Failing is how `grep` and `test` say no.
      return exitCode === 0 && text !== '' && text !== '\n'
    })
  }

  return {
    name,
    fingerprint: digestOf(config),
    survey: found,
    matches: matcher(),
    warnings: async (request) => [
      ...(await oldNameWarnings(name, found, request)),
      ...(provideGitCreds ? [gitCredsWarning(name)] : []),
    ],
    generate: (request, options) =>
      inCopy(request, options, async (execute) => {
        if (init) await succeed(execute, 'init', init)
        return succeed(execute, 'generate', generate)
      }),
  }
}

async function succeed(execute: Execute, step: string, command: Command): Promise<PluginOutput> {
  const { exitCode, ...output } = await execute(step, command)
  if (exitCode !== 0) throw renderError(withRemarks(`${step} ended with code ${exitCode}`, output.remarks))
  return output
}
