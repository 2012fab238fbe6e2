// Users' CEL, run away from the main event loop and under limits.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { LRUCache } from 'lru-cache'
import type { JsonMap } from '../manifest/json.ts'
import { CEL_WORKER } from './cel-worker.ts'
import { LimitedWorker } from './limited-worker.ts'

const LIMIT_MS = 1000
const LIMIT_MIB = 64
/** Once an expression has used up its time, a hundred more objects must not cost a hundred more seconds. */
const SUSPECT_LIMIT_MS = 100
const SUSPECT_FOR_MS = 10 * 60_000
/** A string is matched first, so that a call is never found inside one. One that is not closed runs to the end. */
const RENAMED_CALLS =
  /(?:\b[rR][bB]?(?:"""[^]*?"""|'''[^]*?'''|"[^"]*"|'[^']*'))|("""|'''|"|')(?:\\[^]|[^\\])*?(?:\1|\\?$)|\/\/.*|\b(matches)(?=\s*\()|(?<![.\w])((?:sets|base64|strings)\.(?:contains|equivalent|intersects|encode|decode|quote))(?=\s*\()/g

export type CelResult<T = boolean> = { value: T } | { error: string }

interface Question {
  expression: string
  declared?: string[]
  /** As JSON. Left out, the expression is only checked. */
  variables?: string
  /** The result is text, and not true or false. */
  isText?: boolean
}

const worker = new LimitedWorker<Question, CelResult>(CEL_WORKER, () => {
  const require = createRequire(import.meta.url)
  return {
    workerData: {
      cel: pathToFileURL(require.resolve('@marcbachmann/cel-js')).href,
      re2: require.resolve('re2js'),
    },
    resourceLimits: { maxOldGenerationSizeMb: LIMIT_MIB },
  }
})
const checked = new LRUCache<string, CelResult>({ max: 1000 })
const suspects = new LRUCache<string, true>({ max: 1000, ttl: SUSPECT_FOR_MS })

/** Why it can never give true or false. With the names of its variables, types are checked as well as syntax. */
export async function celProblem(expression: string, declared?: string[]): Promise<string | undefined> {
  const key = JSON.stringify([expression, declared])
  const result =
    checked.get(key) ?? (await worker.ask({ expression: forLibrary(expression), declared }, LIMIT_MS))
  // A busy machine is no reason to call it invalid. It will meet the same limit when it runs.
  if (!result) return undefined
  checked.set(key, result)
  return 'error' in result ? result.error : undefined
}

/** An error may quote the variables' values. */
export function runCel(expression: string, variables: JsonMap): Promise<CelResult> {
  return run<boolean>(expression, variables, false)
}

export function runCelForText(expression: string, variables: JsonMap): Promise<CelResult<string>> {
  return run<string>(expression, variables, true)
}

async function run<T>(expression: string, variables: JsonMap, isText: boolean): Promise<CelResult<T>> {
  const question = { expression: forLibrary(expression), variables: JSON.stringify(variables), isText }
  const result = await worker.ask(question, suspects.has(expression) ? SUSPECT_LIMIT_MS : LIMIT_MS)
  if (result) return result as CelResult<T>
  if (!suspects.has(expression)) suspects.set(expression, true)
  return { error: `it passed its limit of ${LIMIT_MS / 1000} s or ${LIMIT_MIB} MiB` }
}

/** The library has no namespaces for functions, and its `matches` is JavaScript's where Go's is RE2. */
function forLibrary(expression: string): string {
  return expression.replace(RENAMED_CALLS, (found, _quote, matches?: string, qualified?: string) =>
    matches ? 're2Matches' : (qualified?.replace('.', '_') ?? found),
  )
}
