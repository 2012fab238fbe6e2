// Renders one source many times over, within a limit, while the world around it holds still.
import { renderError } from '../../delivery/failure.ts'
import type { Recipe } from '../../delivery/recipe.ts'
import type { Tree } from '../../delivery/source.ts'
import { digestOf } from '../../manifest/json.ts'
import type { Manifest } from '../../manifest/manifests.ts'
import { findFolder } from '../detect.ts'
import { Inputs } from '../inputs.ts'
import { recorded } from '../lookup.ts'
import { prepareRender, type RenderRequest } from '../render.ts'
import type { Job, RunOptions, Surroundings } from '../renderer.ts'

export interface RendersOptions extends Pick<RunOptions, 'signal' | 'lookup'> {
  /** Every run of a tool goes through this, one at a time, so the caller can keep it off the path of syncs. */
  inTurn?: <T>(run: () => Promise<T>) => Promise<T>
}

export interface Conditions {
  tree?: Tree
  skewClock?: boolean
  /** As on a first install: `lookup` finds nothing. */
  emptyCluster?: boolean
}

class OutOfRenders extends Error {}

export class Renders {
  readonly request: RenderRequest & Surroundings
  readonly #options: RendersOptions
  readonly #cluster: ReturnType<typeof recorded>
  #left: number

  constructor(request: RenderRequest, options: RendersOptions, limit: number) {
    const { fetch = () => Promise.reject(renderError('no remote source can be fetched here')) } = request
    // A branch that moves, or an object that changes, between two renders would pass for an effect.
    this.request = { ...request, fetch: askedOnce(fetch) }
    this.#cluster = recorded(options.lookup)
    this.#options = options
    this.#left = limit
  }

  get left(): number {
    return this.#left
  }

  /** Whether any render so far has read the cluster. */
  get lookedUp(): boolean {
    return this.#cluster.reads().length > 0
  }

  /** Past the limit it throws an error that `unlessSpent` absorbs. */
  async run(
    recipe: Recipe,
    { tree = this.request.tree, skewClock, emptyCluster }: Conditions,
  ): Promise<Manifest[]> {
    const { signal, inTurn = (run) => run() } = this.#options
    signal?.throwIfAborted()
    if (this.#left === 0) throw new OutOfRenders('the limit on renders is reached')
    this.#left--
    const render = await prepareRender({ ...this.request, tree, recipe })
    return inTurn(() =>
      render.run({ signal, skewClock, lookup: emptyCluster ? undefined : this.#cluster.lookup }),
    )
  }

  /** For reading the source's files through the same boundary as a renderer. */
  async job(): Promise<Job> {
    const { tree, ...request } = this.request
    const inputs = new Inputs(tree)
    return { ...request, inputs, folder: await findFolder(inputs, request.recipe.path) }
  }
}

/** The result of the work, or undefined if the limit on renders cut it short. */
export async function unlessSpent<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work
  } catch (error) {
    if (error instanceof OutOfRenders) return undefined
    throw error
  }
}

function askedOnce<Question, Answer>(ask: (question: Question) => Answer): (question: Question) => Answer {
  const answers = new Map<string, Answer>()
  return (question) => {
    const key = digestOf(question)
    const answer = answers.get(key) ?? ask(question)
    answers.set(key, answer)
    return answer
  }
}
