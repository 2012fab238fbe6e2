// A ConfigManagementPlugin file.
import { readFile } from 'node:fs/promises'
import { z } from 'zod'
import { Failure, messageOf } from '../../../delivery/failure.ts'
import { isValidGlob } from '../../../manifest/glob.ts'
import { dig, textAt } from '../../../manifest/json.ts'
import { decodeText, ManifestError, parseYaml, type YamlDocument } from '../../../manifest/yaml.ts'
import { decode, type FieldPath, inSchemaCase, showProblems } from '../../decode.ts'

export const PLUGIN_FILE = 'plugin.yaml'
export const PLUGIN_KIND = 'ConfigManagementPlugin'

/** A program and its arguments. */
export type Command = [program: string, ...args: string[]]

export interface PluginConfig {
  /** With its version, as an Application must write it. */
  name: string
  discover?: { pattern: string; deep: boolean } | { command: Command }
  init?: Command
  generate: Command
  preserveFileMode: boolean
  provideGitCreds: boolean
}

const words = z.array(z.string()).optional()
const command = { command: words, args: words }
const glob = z.string().refine(isValidGlob, 'is not a valid glob').optional()
const namePart = z.string().regex(/^[^/]*$/, 'cannot hold "/"')

const schema = z.object({
  kind: z.literal(PLUGIN_KIND),
  metadata: z.object({ name: namePart.min(1, 'is required') }),
  spec: z.object({
    version: namePart.optional(),
    init: z.object(command).optional(),
    generate: z.object({ command: z.array(z.string()).min(1, 'is required'), args: words }),
    discover: z.object({ fileName: glob, find: z.object({ ...command, glob }).optional() }).optional(),
    preserveFileMode: z.boolean().optional(),
    provideGitCreds: z.boolean().optional(),
  }),
})

/** The plugins that a file defines. Documents that are plainly something else are passed over. */
export async function readConfigs(file: string): Promise<PluginConfig[]> {
  const bytes = await readFile(file).catch((cause: unknown) => {
    throw new Failure(`cannot read ${file}: ${messageOf(cause)}`, { cause })
  })
  const text = decodeText(bytes)
  try {
    return parseYaml(text, file)
      .filter(({ value }) => textAt(value, 'kind') === PLUGIN_KIND || dig(value, 'spec', 'generate'))
      .map((document) => toConfig(document, text, file))
  } catch (cause) {
    throw cause instanceof ManifestError ? new Failure(cause.message, { cause }) : cause
  }
}

function toConfig({ value, line }: YamlDocument, text: string, file: string): PluginConfig {
  const { value: decoded, errors } = decode(schema, inSchemaCase(schema, value).value)
  if (!decoded) throw new ManifestError(file, lineOf(errors[0]?.path ?? [], text, line), showProblems(errors))

  const { metadata, spec } = decoded
  const { fileName, find } = spec.discover ?? {}
  const pattern = fileName || find?.glob
  const finder = toCommand(find)
  return {
    name: spec.version ? `${metadata.name}-${spec.version}` : metadata.name,
    discover: pattern ? { pattern, deep: !fileName } : finder && { command: finder },
    init: toCommand(spec.init),
    generate: toCommand(spec.generate) as Command,
    preserveFileMode: spec.preserveFileMode ?? false,
    provideGitCreds: spec.provideGitCreds ?? false,
  }
}

function toCommand(written: { command?: string[]; args?: string[] } = {}): Command | undefined {
  const [program, ...first] = written.command ?? []
  return program === undefined ? undefined : [program, ...first, ...(written.args ?? [])]
}

/** The line of a field, or of the nearest parent that is written, going by the text alone. */
function lineOf(path: FieldPath, text: string, start: number): number {
  const lines = text.split('\n')
  let line = start
  for (const key of path.filter((step) => typeof step === 'string')) {
    const written = new RegExp(`\\b${key}["']?:`, 'i')
    const index = lines.findIndex((candidate, at) => at + 1 >= line && written.test(candidate))
    if (index < 0) break
    line = index + 1
  }
  return line
}
