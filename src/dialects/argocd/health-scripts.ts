// The Lua health scripts in `argocd-cm`, and which of them judges a kind.
import { z } from 'zod'
import { matchesGlob } from '../../manifest/glob.ts'
import { groupOf, type KindRef, type Labels } from '../../manifest/object.ts'
import { parseYaml } from '../../manifest/yaml.ts'
import type { LuaScript } from '../../script/lua/lua.ts'

export const CUSTOMIZATIONS = 'resource.customizations'

export interface HealthScript extends LuaScript {
  /** `group/Kind`, or `Kind` in the core group. It may be a glob. */
  kinds: string
  /** Its key in `argocd-cm`. */
  key: string
}

/** Notes a key that cannot be read, and gives the fallback for it. */
type Read = <T>(key: string, fallback: T, parse: (text: string) => T) => T

const olderForm = z.record(
  z.string(),
  z
    .object({ 'health.lua': z.string().nullish(), 'health.lua.useOpenLibs': z.boolean().nullish() })
    .nullable(),
)

/** The most specific first. */
export function healthScriptsIn(cm: Labels, read: Read): HealthScript[] {
  const scripts = new Map<string, HealthScript>()
  const set = (kinds: string, fields: Partial<HealthScript>): void =>
    void scripts.set(kinds, {
      kinds,
      key: '',
      source: '',
      openLibraries: false,
      ...scripts.get(kinds),
      ...fields,
    })

  const older = read(CUSTOMIZATIONS, {}, () =>
    olderForm.parse(parseYaml(cm[CUSTOMIZATIONS] ?? '', CUSTOMIZATIONS)[0]?.value ?? {}),
  )
  for (const [kinds, entry] of Object.entries(older)) {
    set(kinds, {
      key: CUSTOMIZATIONS,
      source: entry?.['health.lua'] ?? '',
      openLibraries: entry?.['health.lua.useOpenLibs'] ?? false,
    })
  }

  for (const [key, source] of Object.entries(cm)) {
    const [, what, name] = /^resource\.customizations\.(health|useOpenLibs)\.(.+)/.exec(key) ?? []
    if (!name) continue
    const kinds = name === 'all' ? '*/*' : name.replace('_', '/')
    set(kinds, what === 'health' ? { key, source } : { openLibraries: read(key, false, goBoolean) })
  }

  // Argo CD picks at random among globs that match. The longest is the likeliest to be meant.
  return [...scripts.values()]
    .filter(({ source }) => source !== '')
    .sort((a, b) => b.kinds.length - a.kinds.length || (a.kinds < b.kinds ? -1 : 1))
}

function goBoolean(text: string): boolean {
  if (!/^(?:[01]|t|f|true|false)$/i.test(text)) throw new Error('write "true" or "false"')
  return /^[1t]/i.test(text)
}

export function scriptFor(kind: KindRef, scripts: HealthScript[]): HealthScript | undefined {
  if (scripts.length === 0) return undefined
  const name = groupOf(kind) ? `${groupOf(kind)}/${kind.kind}` : kind.kind
  return scripts.find(({ kinds }) => kinds === name) ?? scripts.find(({ kinds }) => matchesGlob(kinds, name))
}

export function describeScript({ key, kinds }: HealthScript): string {
  return `the script ${key === CUSTOMIZATIONS ? `for ${kinds} in ` : ''}"${key}" in argocd-cm`
}

/** How to give a script the libraries that it lacks. */
export function openLibrariesSetting({ key }: HealthScript): string {
  return key === CUSTOMIZATIONS
    ? 'health.lua.useOpenLibs: true beside it'
    : `${key.replace('.health.', '.useOpenLibs.')}: "true"`
}
