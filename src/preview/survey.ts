// Finds every application that some resources lead to, through apps of apps.
import { Failure } from '../delivery/failure.ts'
import type { Workshop } from '../engine/prepare.ts'
import { digestOf } from '../manifest/json.ts'
import type { Manifest } from '../manifest/manifests.ts'
import type { KubeObject } from '../manifest/object.ts'
import type { Declared, Reader } from './dialect.ts'
import { delivered, type Draft, type Studio } from './studio.ts'

export interface Application extends Declared {
  object: KubeObject
  /** Names it and where it was written, for messages. */
  title: string
  /** Every place that declares it with this very spec. */
  origins: string[]
  /** The application that delivers it. */
  parent?: Application
  /** Absent if it failed before its keys were known. */
  draft?: Draft
  failure?: Failure
}

export interface Survey {
  /** Parents come before their children. */
  applications: Application[]
  warnings: string[]
}

export interface Surveyor {
  reader: Reader
  studio: Studio
  workshop: Workshop
  /** Otherwise only those that may have children are rendered. */
  renderAll: boolean
}

interface Sighting {
  object: KubeObject
  where: string
  origin: string
  parent?: Application
}

/** A chart that names its child after itself would never repeat. */
const DEEPEST = 100

/** A failure stays with its application, and stops no other. */
export async function survey(given: Manifest[], surveyor: Surveyor): Promise<Survey> {
  const { reader } = surveyor
  const known = new Map<string, Application>()
  const titles = new Map<string, string>()
  const warnings = [...reader.warnings]

  const admit = ({ object, where, origin, parent }: Sighting): Application[] => {
    const title = `${object.kind} ${object.metadata.name} (${where})`
    if (reader.isUnfollowed(object)) warnings.push(`${title} is not followed: its kind is not supported yet`)
    const declared = reader.declared(object)
    if (!declared) return []
    // This ends cycles. One name with another spec may be meant for another cluster, so it is kept.
    const key = digestOf([declared.id, object.spec])
    known.get(key)?.origins.push(origin)
    if (known.has(key)) return []

    const namesake = titles.get(declared.id)
    if (namesake) warnings.push(`${title} has the name of ${namesake} and another spec. Both are used`)
    const application = { ...declared, object, title, origins: [origin], parent }
    titles.set(declared.id, title)
    known.set(key, application)
    return [application]
  }

  let level = given.flatMap(({ object, file, line }) =>
    admit({ object, where: `${file}:${line}`, origin: file }),
  )
  for (let depth = 1; level.length > 0; depth++) {
    if (depth > DEEPEST)
      throw new Failure(`${level[0]?.title} is more than ${DEEPEST} levels deep, which is the limit`)
    const sightings = await Promise.all(level.map((application) => visit(application, surveyor)))
    level = sightings.flat().flatMap(admit)
  }
  return { applications: [...known.values()], warnings }
}

async function visit(parent: Application, { studio, workshop, renderAll }: Surveyor): Promise<Sighting[]> {
  try {
    const draft = await studio.draft(parent.delivery, workshop)
    parent.draft = draft
    if (!renderAll && !(await draft.mayLeadOn())) return []
    const manifests = (await draft.render()).flatMap((generation) => generation.manifests)
    return delivered(parent.delivery, manifests).map(({ object, file }) => ({
      object,
      parent,
      where: `${file}, from ${parent.object.metadata.name}`,
      origin: `${parent.id}:${file}`,
    }))
  } catch (error) {
    parent.failure = asFailure(error)
    return []
  }
}

/** Anything else is a bug, and goes on up. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error
  throw error
}

/** What the user should know of an application, though it can be rendered. */
export function warningsAbout({ title, warnings, draft, delivery }: Application): string[] {
  const ofRenders = draft?.parts.flatMap(({ render }) => render.warnings ?? []) ?? []
  return delivery.invalid ? [] : [...warnings, ...ofRenders].map((warning) => `${title}: ${warning}`)
}
