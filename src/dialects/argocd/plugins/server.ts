// Serves one plugin on a Unix socket, to Lading or to Argo CD.
import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { Failure, messageOf, renderError } from '../../../delivery/failure.ts'
import { findFolder } from '../../../render/detect.ts'
import { Inputs } from '../../../render/inputs.ts'
import type { PluginRequest } from '../../../render/plugin/plugin.ts'
import type { Log } from '../../../system/log.ts'
import { MAX_ARCHIVE_BYTES, unpack } from './archive.ts'
import { childPlugin } from './child.ts'
import type { PluginConfig } from './config.ts'
import { listen, type Method } from './grpc.ts'
import {
  CLEANED,
  decodeUpload,
  DESCRIBE,
  encodeDescription,
  encodeMatch,
  encodeOutput,
  GENERATE,
  MATCH,
  SOCKET_SUFFIX,
} from './protocol.ts'

/** Gives a function that stops it. The plugin has this process's whole environment. */
export async function servePlugin(
  config: PluginConfig,
  folder: string,
  log: Log,
): Promise<() => Promise<void>> {
  const plugin = await childPlugin(config, process.env)
  const description = encodeDescription({
    hasRules: config.discover !== undefined,
    wantsGitCreds: config.provideGitCreds,
    survey: plugin.survey,
  })

  const onUpload =
    (use: (request: PluginRequest, signal: AbortSignal) => Promise<Buffer>): Method =>
    async (messages, signal) => {
      try {
        return await use(await toRequest(messages), signal)
      } catch (error) {
        if (error instanceof Failure) {
          log.warn({ plugin: plugin.name, error: error.message }, 'the plugin failed')
          throw renderError(`${CLEANED}${error.message}`, error)
        }
        if (!signal.aborted)
          log.error({ error: error instanceof Error ? error.stack : error }, 'a call failed')
        throw error
      }
    }
  const methods = new Map<string, Method>([
    [DESCRIBE, () => Promise.resolve(description)],
    [MATCH, onUpload(async (request) => encodeMatch(await plugin.matches(request)))],
    [GENERATE, onUpload(async (request, signal) => encodeOutput(await plugin.generate(request, { signal })))],
  ])

  const socket = join(folder, `${config.name}${SOCKET_SUFFIX}`)
  try {
    await mkdir(folder, { recursive: true })
    // A container that was killed leaves its socket in the shared volume.
    await rm(socket, { force: true })
  } catch (cause) {
    throw new Failure(`cannot listen on ${socket}: ${messageOf(cause)}`, { cause })
  }
  return listen(socket, methods, MAX_ARCHIVE_BYTES)
}

async function toRequest(messages: Buffer[]): Promise<PluginRequest> {
  const { archive, folder, variables } = decodeUpload(messages)
  const tree = await unpack(archive)
  return {
    tree,
    folder: await findFolder(new Inputs(tree), folder),
    options: { environment: variables },
    buildEnvironment: {},
  }
}
