// Flux's ignore rules. They look like Git's, but each path is judged alone, so `!` can bring back
// a file whose folder is excluded.
import type { Tree } from '../../../delivery/source.ts'
import { matchesGlob } from '../../../manifest/glob.ts'
import { Assembly } from '../../../source/assembly.ts'

interface Rule {
  /** The folder of the file that holds it. */
  home: string[]
  parts: string[]
  /** It has a slash, and so starts at its home and not at any depth. */
  isAnchored: boolean
  isForFolders: boolean
  bringsBack: boolean
}

const IGNORE_FILE = '.sourceignore'
const ALWAYS = rulesIn('.git/ .gitignore .gitmodules .gitattributes'.replaceAll(' ', '\n'), '')
/** A single rule of the user's turns all of these off. */
const DEFAULTS = rulesIn(
  `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml
  appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml
  .sops.yaml .flux.yaml`.replaceAll(/\s+/g, '\n'),
  '',
)

/** Without links, and without what its `.sourceignore` files and then `ignore` exclude. */
export async function withoutIgnored(tree: Tree, ignore = ''): Promise<Assembly> {
  const files = await Promise.all(
    foldersWithRules(tree, '').map(async (folder) =>
      rulesIn((await tree.read(folder + IGNORE_FILE)).toString(), folder),
    ),
  )
  const own = [...files.flat(), ...rulesIn(ignore, '')]
  return filtered(tree, own.length > 0 ? own : DEFAULTS)
}

export function withoutDefaults(tree: Tree): Assembly {
  return filtered(tree, DEFAULTS)
}

/** As Go's `path.Match`, which has no braces and negates a class with `^`. */
export function matchesName(pattern: string, name: string): boolean {
  // By far the commonest pattern, and worth sparing a regular expression for each file.
  if (/^\*[\w.-]+$/.test(pattern)) return name.endsWith(pattern.slice(1))
  const glob = pattern.replaceAll(/\\.|\[[\^!]|\{/g, (token) => GO_TOKENS[token] ?? token)
  return matchesGlob(glob, name)
}

const GO_TOKENS: Record<string, string> = { '[^': '[!', '[!': String.raw`[\!`, '{': String.raw`\{` }

function filtered(tree: Tree, given: Rule[]): Assembly {
  const rules = [...ALWAYS, ...given]
  const isFinal = !rules.some(({ bringsBack }) => bringsBack)
  return new Assembly().copy(tree, '', '', (path, isFolder) => {
    const names = path.split('/')
    const last = rules.findLast((rule) => applies(rule, names, isFolder))
    if (!last || last.bringsBack) return 'take'
    return isFinal ? 'prune' : 'leave'
  })
}

/** Each with its closing slash, and a folder before those in it. */
function foldersWithRules(tree: Tree, prefix: string): string[] {
  const own = tree.entry(prefix + IGNORE_FILE)?.type === 'file' ? [prefix] : []
  const folders = tree
    .list(prefix.slice(0, -1))
    .filter((name) => tree.entry(prefix + name)?.type === 'directory')
  return [...own, ...folders.flatMap((name) => foldersWithRules(tree, `${prefix}${name}/`))]
}

function rulesIn(text: string, folder: string): Rule[] {
  const home = folder.split('/').filter(Boolean)
  return text
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line) => {
      const written = line.replace(/^!/, '')
      const trimmed = written.endsWith('\\ ') ? written : written.replace(/(?<! ) +$/, '')
      const pattern = trimmed.replace(/\/$/, '')
      return {
        home,
        parts: pattern.split('/').filter(Boolean),
        isAnchored: pattern.includes('/'),
        isForFolders: pattern !== trimmed,
        bringsBack: written !== line,
      }
    })
}

/** A rule that fits a folder fits all that is in it. */
function applies(rule: Rule, names: string[], isFolder: boolean): boolean {
  const { home, parts, isAnchored, isForFolders } = rule
  if (names.length <= home.length || home.some((name, depth) => name !== names[depth])) return false

  let depth = home.length
  let maySkip = !isAnchored
  for (const part of parts) {
    if (isAnchored && part.includes('**')) {
      if (part !== '**') return false
      maySkip = true
      continue
    }
    const start = depth
    const found = names.findIndex(
      (name, at) => (at === start || (maySkip && at > start)) && matchesName(part, name),
    )
    if (found < 0) return false
    depth = found + 1
    maySkip = false
  }
  return depth > home.length && (isFolder || !isForFolders || depth < names.length)
}
