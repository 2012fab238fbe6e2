import pLimit from 'p-limit'
import type { Tree } from '../../delivery/source.ts'
import { digestOf } from '../../manifest/json.ts'
import type { PluginRequest } from './plugin.ts'

type Ask = (request: PluginRequest) => Promise<boolean>

/** One commit asks on behalf of every application at once, and each question copies the whole tree. */
const inTurn = pLimit(4)

/** Asks once for each tree, folder and environment. A failure is not kept. */
export function rememberMatch(ask: Ask): Ask {
  const byTree = new WeakMap<Tree, Map<string, Promise<boolean>>>()
  return (request) => {
    const { tree, ...question } = request
    const answers = byTree.get(tree) ?? new Map<string, Promise<boolean>>()
    byTree.set(tree, answers)
    const key = digestOf(question)
    let answer = answers.get(key)
    if (!answer) {
      answers.set(key, (answer = inTurn(ask, request)))
      answer.catch(() => answers.delete(key))
    }
    return answer
  }
}
