import type { Resource } from '../kube/resources.ts'
import { digestOf, isMap, type Json, sameJson } from '../manifest/json.ts'
import type { KubeObject } from '../manifest/object.ts'

/** One object, or with no name a list. An empty namespace means all of them, or a cluster-scoped kind. */
export interface Question {
  resource: Resource
  namespace: string
  name: string
}

/** What a chart may see of its destination. */
export interface Lookup {
  /** The kinds served at a version. */
  kindsIn: (apiVersion: string) => Resource[]
  /** Undefined if the object is absent. Throws a Failure if it may not, or cannot, be read. */
  ask: (question: Question) => Promise<Json | undefined>
}

/** What a render read, which is part of its cache key. */
export interface Read {
  question: Question
  digest: string
}

/** Notes what is asked, and gives each question one answer, so that the runs that share it see the same cluster. */
export function recorded(real: Lookup | undefined): {
  lookup?: Lookup
  reads: () => Read[]
  found: KubeObject[]
} {
  const answers = new Map<string, Promise<Json | undefined>>()
  const reads = new Map<string, Read>()
  const found: KubeObject[] = []
  const ask = async (question: Question, key: string): Promise<Json | undefined> => {
    const answer = await real?.ask(question)
    reads.set(key, { question, digest: digestOfAnswer(answer) })
    found.push(...(objectsIn(answer) as KubeObject[]))
    return answer
  }
  return {
    found,
    reads: () => [...reads.keys()].sort().flatMap((key) => reads.get(key) ?? []),
    lookup: real && {
      kindsIn: real.kindsIn,
      ask(question) {
        const key = digestOf(question)
        const answer = answers.get(key) ?? ask(question, key)
        answers.set(key, answer)
        return answer
      },
    },
  }
}

export function sameReads(a: Read[], b: Read[]): boolean {
  return sameJson(a, b)
}

/** Asks each question again. One that can no longer be asked is left for the render to report. */
export async function stillTrue(reads: Read[], lookup: Lookup | undefined): Promise<boolean> {
  const answers = reads.map(
    async ({ question, digest }) => lookup && digestOfAnswer(await lookup.ask(question)) === digest,
  )
  return (await Promise.allSettled(answers)).every((answer) => answer.status === 'fulfilled' && answer.value)
}

function objectsIn(answer: Json | undefined): Json[] {
  if (!isMap(answer)) return []
  return Array.isArray(answer.items) ? answer.items : [answer]
}

function digestOfAnswer(answer: Json | undefined): string {
  return digestOf(
    (objectsIn(answer) as KubeObject[]).map((object) => ({
      ...object,
      metadata: { ...object.metadata, resourceVersion: undefined, managedFields: undefined },
    })),
  )
}
