// A plugin in another container, behind `argocd-cmp-server` or `lading plugin-server`.
import { renderError } from '../../../delivery/failure.ts'
import type { Labels } from '../../../manifest/object.ts'
import { toolLimits } from '../../../render/limits.ts'
import type { Plugin, PluginRequest } from '../../../render/plugin/plugin.ts'
import { fitToShow } from '../../../render/plugin/remarks.ts'
import { rememberMatch } from '../../../render/plugin/remember-match.ts'
import { pack } from './archive.ts'
import { usersVariables, variablesFor } from './environment.ts'
import { call, Refusal } from './grpc.ts'
import {
  CLEANED,
  decodeDescription,
  decodeMatch,
  decodeOutput,
  DESCRIBE,
  type Description,
  encodeUpload,
  GENERATE,
  MATCH,
} from './protocol.ts'
import { gitCredsWarning, oldNameWarnings } from './warnings.ts'

/** Where Argo CD's server unpacks a repository. */
const WORK_FOLDER = /(?:\/[\w.-]+)*\/_cmp_server\/[\w-]+(\/?)/g
/** How it reports a discovery command that exits with an error, which is a plain "no". */
const COMMAND_SAID_NO = /error running find command: .* failed exit status \d/s

/** Its definition is taken to hold for as long as its fingerprint does. */
export function sidecarPlugin(name: string, socket: string, fingerprint: string): Plugin {
  function ask(method: string, messages: Iterable<Buffer>, signal?: AbortSignal): Promise<Buffer> {
    const { timeoutMs, maxOutputBytes } = toolLimits()
    return call(socket, method, messages, { timeoutMs, maxBytes: maxOutputBytes, signal })
  }

  async function send(
    method: string,
    { tree, folder }: PluginRequest,
    variables: Labels,
    signal?: AbortSignal,
  ): Promise<Buffer> {
    return ask(method, encodeUpload({ archive: await pack(tree), folder, variables }), signal)
  }

  let description: Promise<Description> | undefined
  function describe(): Promise<Description> {
    return (description ??= ask(DESCRIBE, [Buffer.alloc(0)])
      .then(decodeDescription)
      .catch((error: unknown) => {
        description = undefined
        return explain(error, {})
      }))
  }

  const matches = rememberMatch((request) => {
    const variables = variablesFor(request)
    return send(MATCH, request, variables).then(decodeMatch, (error: unknown) =>
      error instanceof Refusal && COMMAND_SAID_NO.test(error.message) ? false : explain(error, variables),
    )
  })

  return {
    name,
    fingerprint,
    matches: async (request) => ((await describe()).hasRules ? matches(request) : undefined),
    async warnings(request) {
      const { survey, wantsGitCreds } = await describe()
      return [
        ...(survey ? await oldNameWarnings(name, survey, request) : []),
        ...(wantsGitCreds ? [gitCredsWarning(name)] : []),
      ]
    },
    generate(request, { signal, skewClock }) {
      const variables = variablesFor(request, skewClock)
      return send(GENERATE, request, variables, signal).then(decodeOutput, (error: unknown) =>
        explain(error, variables),
      )
    },
  }
}

function explain(error: unknown, variables: Labels): never {
  if (!(error instanceof Refusal)) throw error
  // Lading's own server has already cut and cleaned what it says.
  if (error.message.startsWith(CLEANED)) throw renderError(error.message.slice(CLEANED.length))
  const said = error.message.replaceAll(WORK_FOLDER, (_, slash) => (slash ? '' : '.'))
  throw renderError(fitToShow(said, usersVariables(variables)))
}
